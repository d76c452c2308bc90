package gemini

import (
	"cmp"
	"math"
	"path"
	"strings"

	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/models"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// skipSignature is the signature that Gemini accepts for a call that it did not make.
const skipSignature = `"skip_thought_signature_validator"`

// SupportsStopSequences reports whether the target can be given all of a request's stop strings.
func (Codec) SupportsStopSequences(stops []rawjson.Text, t ir.TargetModel) bool {
	return len(stops) <= 5 && !t.Has(models.NoStops)
}

// WriteRequest writes r for the target, whose model and streaming are named by the path.
func (Codec) WriteRequest(w *ir.Writer, r *ir.Request, t ir.TargetModel) {
	w.Field = r.Fields.History
	w.Require(!r.EndsWithAssistant(), ir.Prefill)
	w.Write(`{`)
	if instructions := r.CollectInstructions(); len(instructions) > 0 {
		w.WriteItem(`"systemInstruction":{"parts":[`)
		writeParts(w, instructions)
		w.Write(`]}`)
	}
	w.WriteItem(`"contents":[`)
	for _, message := range r.Messages {
		switch message.Role {
		case ir.User:
			writeUser(w, message.Parts)
		case ir.Assistant:
			writeModel(w, message)
		}
	}
	w.Write(`]`)
	writeTools(w, r)
	writeConfig(w, r, t)
	w.Write(`}`)
}

func writeConfig(w *ir.Writer, r *ir.Request, t ir.TargetModel) {
	w.WriteItem(`"generationConfig":{`)
	w.WriteMember("maxOutputTokens", rawjson.FormatNumber(t.ClampLimit(r.MaxTokens)))
	effort := t.ClampForeignEffort(r.Effort)
	w.WriteMember("thinkingConfig", formatThinking(effort, t.Capabilities))

	sampling := t.ClampSampling(r.Sampling, effort)
	// Most models reject penalties, and a seed has 32 bits.
	sampling.FrequencyPenalty, sampling.PresencePenalty = "", ""
	sampling.TopK = rawjson.FormatNumber(max(0, sampling.TopK.Int()))
	if math.Abs(sampling.Seed.Float()) > math.MaxInt32 {
		sampling.Seed = ""
	}
	samplingNames.Write(w, sampling)
	w.WriteStrings("stopSequences", r.StopSequences)
	if w.Field = r.Fields.Format; r.Format.JSON {
		w.Require(len(r.Tools) == 0 || !t.Has(models.NoSchemaWithTools) && r.ToolChoice.Mode != ir.ChoiceRequired, "JSON output together with tools")
		w.WriteItem(`"responseMimeType":"application/json"`)
		w.WriteMember("responseJsonSchema", r.Format.DescribeSchema())
	}
	w.Write(`}`)
}

// formatThinking returns the thinkingConfig, if any, that asks for an effort that the model accepts.
func formatThinking(effort models.Effort, capabilities models.Capabilities) rawjson.Value {
	switch {
	case effort == 0:
		return ""
	case capabilities.Has(models.OnlyBudget) || effort == models.EffortNone:
		return `{"thinkingBudget":` + cmp.Or(rawjson.FormatNumber(effort.Budget()), "0") + `}`
	default:
		return rawjson.Value(`{"thinkingLevel":"` + strings.ToUpper(string(effort.Name())) + `"}`)
	}
}

func writeTools(w *ir.Writer, r *ir.Request) {
	if len(r.Tools) == 0 {
		return
	}
	w.WriteItem(`"tools":[{"functionDeclarations":[`)
	for _, tool := range r.Tools {
		w.WriteItem(`{"name":"$","parametersJsonSchema":$`, tool.Name, tool.Schema)
		w.WriteMember("description", tool.Description.Value())
		w.Write(`}`)
	}
	w.Write(`]}]`)
	if r.ToolChoice.Mode != 0 {
		modes := [...]rawjson.Text{ir.ChoiceAuto: "AUTO", ir.ChoiceRequired: "ANY", ir.ChoiceNone: "NONE"}
		w.WriteItem(`"toolConfig":{"functionCallingConfig":{"mode":"$"`, modes[r.ToolChoice.Mode])
		w.WriteStrings("allowedFunctionNames", r.ToolChoice.AllowedNames)
		w.Write(`}}`)
	}
}

func writeModel(w *ir.Writer, message ir.Message) {
	w.WriteItem(`{"role":"model","parts":[`)
	if text := ir.JoinText(message.Parts, ""); text != "" {
		w.WriteItem(`{"text":"$"}`, text)
	}
	for _, call := range message.ToolCalls {
		w.WriteItem(functionCall+skipSignature+`}`, call.ID, call.Name, w.ReadArguments(call))
	}
	w.Write(`]}`)
	if len(message.ToolCalls) == 0 {
		return
	}
	// The message after the calls must contain only their responses.
	w.WriteItem(`{"role":"user","parts":[`)
	for _, call := range message.ToolCalls {
		key := rawjson.Text("output")
		if call.Result.Failed {
			key = "error"
		}
		w.WriteItem(`{"functionResponse":{"id":"$","name":"$","response":{"$":"$"}}}`, call.ID, call.Name, key, ir.JoinText(call.Result.Parts, `\n`))
	}
	w.Write(`]}`)
	if attachments := ir.CollectAttachments(message.ToolCalls); len(attachments) > 0 {
		writeUser(w, attachments)
	}
}

// functionCall is a call's part as far as its signature.
const functionCall = `{"functionCall":{"id":"$","name":"$","args":$},"thoughtSignature":`

func writeUser(w *ir.Writer, parts []ir.Part) {
	w.WriteItem(`{"role":"user","parts":[`)
	writeParts(w, parts)
	w.Write(`]}`)
}

func writeParts(w *ir.Writer, parts []ir.Part) {
	for _, part := range parts {
		switch {
		case part.Kind == ir.KindText:
			w.WriteItem(`{"text":"$"}`, part.Text)
		case part.URL == "":
			w.WriteItem(`{"inlineData":{"mimeType":"$","data":"$"}}`, part.MediaType, part.Data)
		case part.Kind == ir.KindPDF:
			w.WriteItem(`{"fileData":{"fileUri":"$","mimeType":"application/pdf"}}`, part.URL)
		default:
			// The API requires a media type, which the other APIs omit for a URL.
			w.WriteItem(`{"fileData":{"fileUri":"$","mimeType":"$"}}`, part.URL, cmp.Or(guessMediaType(part.URL), "image/jpeg"))
		}
	}
}

// guessMediaType guesses a media type from a URL's extension.
func guessMediaType(url rawjson.Text) rawjson.Text {
	file, _, _ := strings.Cut(string(url), "?")
	switch extension := strings.ToLower(path.Ext(file)); extension {
	case ".png", ".gif", ".webp", ".jpeg":
		return rawjson.Text("image/" + extension[1:])
	case ".jpg":
		return "image/jpeg"
	case ".pdf":
		return "application/pdf"
	default:
		return ""
	}
}
