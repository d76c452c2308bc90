package messages

import (
	"cmp"
	"slices"

	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/models"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

const (
	// The API requires a limit. A request that names none gets the model's, up to defaultLimit; or, if
	// that is unknown, unknownLimit.
	defaultLimit = 32000
	unknownLimit = 8192
	minBudget    = 1024
)

// SupportsStopSequences reports whether the target can be given all of a request's stop strings.
func (Codec) SupportsStopSequences(stops []rawjson.Text, t ir.TargetModel) bool {
	return !slices.ContainsFunc(stops, rawjson.Text.IsBlank) && !t.Has(models.NoStops)
}

// WriteRequest writes r for the target.
func (Codec) WriteRequest(w *ir.Writer, r *ir.Request, t ir.TargetModel) {
	w.Field = r.Fields.History
	w.Require(!r.EndsWithAssistant(), ir.Prefill)
	limit := t.ClampLimit(cmp.Or(r.MaxTokens, min(defaultLimit, cmp.Or(t.MaxOutput, unknownLimit))))
	w.Write(`{"model":"$","max_tokens":$`, t.Model, limit)
	if instructions := r.CollectInstructions(); len(instructions) > 0 {
		w.WriteItem(`"system":[`)
		writeParts(w, instructions)
		w.Write(`]`)
	}
	writeMessages(w, r.Messages)
	w.Field = r.Fields.Tools
	writeTools(w, r, t)

	effort := t.ClampForeignEffort(r.Effort)
	// A message whose calls were made without thinking cannot continue with a budget.
	thinking := formatThinking(effort, limit, t.Has(models.OnlyBudget) && r.InToolLoop() || r.ToolChoice.Mode == ir.ChoiceRequired, t.Capabilities)
	w.WriteMember("thinking", thinking)
	w.Field = r.Fields.Format
	writeOutputConfig(w, r.Format, effort, t)
	if thinking == "" || thinking == disabled {
		sampling := t.ClampSampling(r.Sampling, models.EffortNone)
		if sampling.Temperature.Float() > 1 {
			sampling.Temperature = "1"
		}
		sampling.TopK = rawjson.FormatNumber(max(0, sampling.TopK.Int()))
		samplingNames.Write(w, sampling)
	}
	w.WriteStrings("stop_sequences", r.StopSequences)
	if t.Stream {
		w.WriteItem(`"stream":true`)
	}
	w.Write(`}`)
}

const (
	disabled rawjson.Value = `{"type":"disabled"}`
	adaptive rawjson.Value = `{"type":"adaptive"}`
)

// formatThinking returns the thinking member, if any, that asks for an effort that the model accepts.
func formatThinking(effort models.Effort, limit int, forbidden bool, capabilities models.Capabilities) rawjson.Value {
	switch {
	case effort == models.EffortNone && capabilities.Has(models.ReasonsByDefault):
		return disabled
	case effort <= models.EffortNone || forbidden:
		return ""
	case !capabilities.Has(models.OnlyBudget):
		return adaptive
	default:
		return formatBudget(min(effort.Budget(), max(limit/2, minBudget)), limit)
	}
}

// formatBudget returns thinking with a budget, if that is below limit.
func formatBudget(budget, limit int) rawjson.Value {
	if budget >= limit {
		return ""
	}
	return `{"type":"enabled","budget_tokens":` + rawjson.FormatNumber(budget) + `}`
}

func writeOutputConfig(w *ir.Writer, format ir.Format, effort models.Effort, t ir.TargetModel) {
	w.Require(!format.JSON || format.Schema != "", "JSON mode without a schema")
	sendEffort := effort > models.EffortNone && !t.Has(models.OnlyBudget)
	if !sendEffort && !format.JSON {
		return
	}
	w.WriteItem(`"output_config":{`)
	if sendEffort {
		w.WriteMember("effort", effort.Name().Value())
	}
	if format.Schema != "" {
		w.Require(!t.Has(models.NoSchema), ir.OutputSchema)
		w.WriteItem(`"format":{"type":"json_schema","schema":$}`, convertOutputSchema(&w.Validator, format))
	}
	w.Write(`}`)
}

func writeTools(w *ir.Writer, r *ir.Request, t ir.TargetModel) {
	if len(r.Tools) == 0 {
		return
	}
	w.WriteItem(`"tools":[`)
	strictLeft := maxStrictTools
	for _, tool := range r.Tools {
		schema := tool.Schema
		w.Require(!schema.Object().HasAny("anyOf", "oneOf", "allOf"), "a tool schema that the target does not take")
		w.WriteItem(`{"name":"$","input_schema":$`, tool.Name, schema)
		w.WriteMember("description", tool.Description.Value())
		if tool.Strict && !t.Has(models.NoSchema) && strictLeft > 0 && supportsStrict(schema) {
			w.WriteItem(`"strict":true`)
			strictLeft--
		}
		w.Write(`}`)
	}
	w.Write(`]`)
	writeChoice(w, r.ToolChoice)
}

func writeChoice(w *ir.Writer, choice ir.ToolChoice) {
	switch name, named := choice.GetRequiredName(); {
	case named:
		w.WriteItem(`"tool_choice":{"type":"tool","name":"$"`, name)
	case choice.Mode == ir.ChoiceRequired:
		w.WriteItem(`"tool_choice":{"type":"any"`)
	case choice.Mode == ir.ChoiceNone:
		w.WriteItem(`"tool_choice":{"type":"none"}`)
		return
	case choice.Mode == ir.ChoiceAuto || choice.DisableParallel:
		w.WriteItem(`"tool_choice":{"type":"auto"`)
	default:
		return
	}
	if choice.DisableParallel {
		w.WriteItem(`"disable_parallel_tool_use":true`)
	}
	w.Write(`}`)
}
