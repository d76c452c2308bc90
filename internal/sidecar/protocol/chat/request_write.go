package chat

import (
	"cmp"
	"strings"

	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/jsonschema"
	"github.com/llm-resilience/operator/internal/sidecar/models"
	"github.com/llm-resilience/operator/internal/sidecar/protocol/openai"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// SupportsStopSequences reports whether the target can be given all of a request's stop strings.
func (Codec) SupportsStopSequences(stops []rawjson.Text, t ir.TargetModel) bool {
	return len(stops) <= 4 && !t.Has(models.NoStops)
}

// WriteRequest writes r for the target.
func (Codec) WriteRequest(w *ir.Writer, r *ir.Request, t ir.TargetModel) {
	t = limitEfforts(t)
	openai.MentionJSON(r)
	// Some chat templates drop a later system message without an error.
	if t.Has(models.NoSystemRole) {
		r.MergeSystemMessages(ir.User)
	} else if t.Compatible || t.Has(models.NoSystemMessages|models.AlternatingRoles) {
		r.MergeSystemMessages(ir.System)
	}
	if t.Has(models.AlternatingRoles) {
		r.AlternateRoles()
	}
	w.Field = r.Fields.History
	w.Write(`{"model":"$","messages":[`, t.Model)
	for _, message := range r.Messages {
		writeMessage(w, message)
	}
	w.Write(`]`)
	writeTools(w, r)

	effort := t.ClampForeignEffort(r.Effort)
	if t.Has(models.NoToolsWithReasoning) && len(r.Tools) > 0 && t.IsReasoning(effort) {
		effort = models.EffortNone
	}
	w.WriteMember("reasoning_effort", effort.Name().Value())
	samplingNames.Write(w, t.ClampSampling(r.Sampling, effort))
	w.WriteMember(rawjson.Text(selectLimitName(t)), rawjson.FormatNumber(t.ClampLimit(r.MaxTokens)))
	w.WriteStrings("stop", r.StopSequences)
	if r.Format.Schema != "" {
		w.WriteItem(`"response_format":{"type":"json_schema","json_schema":{`)
		openai.WriteSchema(w, r, t)
		w.Write(`}}`)
	} else if r.Format.JSON {
		w.WriteItem(`"response_format":{"type":"json_object"}`)
	}
	if t.Stream {
		w.WriteItem(`"stream":true,"stream_options":{"include_usage":true}`)
	}
	w.Write(`}`)
}

// selectLimitName prefers the older name for compatible servers, some of which ignore the newer.
func selectLimitName(t ir.TargetModel) string {
	if t.Compatible {
		return cmp.Or(t.LimitName, models.MaxTokens)
	}
	return cmp.Or(t.LimitName, models.MaxCompletionTokens)
}

func writeTools(w *ir.Writer, r *ir.Request) {
	if len(r.Tools) == 0 {
		return
	}
	w.WriteItem(`"tools":[`)
	for _, tool := range r.Tools {
		w.WriteItem(`{"type":"function","function":{`)
		openai.WriteFunction(w, tool)
		if tool.Strict && jsonschema.IsStrict(tool.Schema) {
			w.WriteItem(`"strict":true`)
		}
		w.Write(`}}`)
	}
	w.Write(`]`)
	openai.WriteToolChoice(w, r.ToolChoice, `{"type":"function","function":{"name":"$"}}`)
}

func writeMessage(w *ir.Writer, message ir.Message) {
	switch message.Role {
	case ir.System:
		w.WriteItem(`{"role":"system","content":"$"}`, ir.JoinText(message.Parts, `\n\n`))
	case ir.User:
		writeUser(w, message.Parts)
	default:
		writeAssistant(w, message)
	}
}

func writeAssistant(w *ir.Writer, message ir.Message) {
	if text := ir.JoinText(message.Parts, ""); text != "" {
		w.WriteItem(`{"role":"assistant","content":"$"`, text)
	} else {
		w.WriteItem(`{"role":"assistant","content":null`)
	}
	if len(message.ToolCalls) == 0 {
		w.Write(`}`)
		return
	}
	w.WriteItem(`"tool_calls":[`)
	for _, call := range message.ToolCalls {
		writeCall(w, call.ID, call.Name, call.Arguments.AsText())
	}
	w.Write(`]}`)
	for _, call := range message.ToolCalls {
		w.WriteItem(`{"role":"tool","tool_call_id":"$","content":"$"}`, call.ID, ir.JoinText(call.Result.FormatParts(), `\n`))
	}
	if attachments := ir.CollectAttachments(message.ToolCalls); len(attachments) > 0 {
		writeUser(w, attachments)
	}
}

func writeCall(w *ir.Writer, id, name, arguments rawjson.Text) {
	w.WriteItem(`{"id":"$","type":"function","function":{"name":"$","arguments":"$"}}`, id, name, arguments)
}

func writeUser(w *ir.Writer, parts []ir.Part) {
	if len(parts) == 1 && parts[0].Kind == ir.KindText {
		w.WriteItem(`{"role":"user","content":"$"}`, parts[0].Text)
		return
	}
	w.WriteItem(`{"role":"user","content":[`)
	for _, part := range parts {
		writePart(w, part)
	}
	w.Write(`]}`)
}

func writePart(w *ir.Writer, part ir.Part) {
	switch part.Kind {
	case ir.KindText:
		w.WriteItem(`{"type":"text","text":"$"}`, part.Text)
	case ir.KindImage:
		w.WriteItem(`{"type":"image_url","image_url":{"url":`)
		w.WriteURL(part)
		if part.Detail == "low" || part.Detail == "high" {
			w.WriteMember("detail", part.Detail.Value())
		}
		w.Write(`}}`)
	case ir.KindPDF:
		w.Require(part.URL == "", "a document given by URL")
		w.WriteItem(`{"type":"file","file":{`)
		openai.WriteFile(w, part)
		w.Write(`}}`)
	case ir.KindAudio:
		w.Require(part.URL == "", ir.UnknownMedia)
		format := rawjson.Text("mp3")
		if strings.HasSuffix(string(part.MediaType), "wav") {
			format = "wav"
		}
		w.WriteItem(`{"type":"input_audio","input_audio":{"format":"$","data":"$"}}`, format, part.Data)
	}
}
