package responses

import (
	"cmp"

	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/jsonschema"
	"github.com/llm-resilience/operator/internal/sidecar/protocol/openai"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// minOutputTokens is the lowest limit that the API accepts.
const minOutputTokens = 16

// SupportsStopSequences reports false: the API has no stop strings.
func (Codec) SupportsStopSequences([]rawjson.Text, ir.TargetModel) bool { return false }

// WriteRequest writes r for the target.
func (Codec) WriteRequest(w *ir.Writer, r *ir.Request, t ir.TargetModel) {
	openai.MentionJSON(r)
	w.Field = r.Fields.History
	w.Write(`{"model":"$","store":false,"input":[`, t.Model)
	for _, message := range r.Messages {
		writeMessage(w, message)
	}
	w.Write(`]`)
	writeTools(w, r)

	effort := t.ClampForeignEffort(r.Effort)
	if effort != 0 {
		w.WriteItem(`"reasoning":{"effort":"$"}`, effort.Name())
	}
	samplingNames.Write(w, t.ClampSampling(r.Sampling, effort))
	if r.MaxTokens > 0 {
		w.WriteItem(`"max_output_tokens":$`, max(t.ClampLimit(r.MaxTokens), minOutputTokens))
	}
	if r.Format.Schema != "" {
		w.WriteItem(`"text":{"format":{"type":"json_schema"`)
		openai.WriteSchema(w, r, t)
		w.Write(`}}`)
	} else if r.Format.JSON {
		w.WriteItem(`"text":{"format":{"type":"json_object"}}`)
	}
	if t.Stream {
		w.WriteItem(`"stream":true`)
	}
	w.Write(`}`)
}

func writeTools(w *ir.Writer, r *ir.Request) {
	if len(r.Tools) == 0 {
		return
	}
	w.WriteItem(`"tools":[`)
	for _, tool := range r.Tools {
		// Left out, strict would be tried.
		w.WriteItem(`{"type":"function","strict":$`, rawjson.FormatBool(tool.Strict && jsonschema.IsStrict(tool.Schema)))
		openai.WriteFunction(w, tool)
		w.Write(`}`)
	}
	w.Write(`]`)
	openai.WriteToolChoice(w, r.ToolChoice, `{"type":"function","name":"$"}`)
}

func writeMessage(w *ir.Writer, message ir.Message) {
	if len(message.Parts) > 0 {
		w.WriteItem(`{"role":"$","content":`, [...]rawjson.Text{ir.System: "system", ir.User: "user", ir.Assistant: "assistant"}[message.Role])
		if message.Role == ir.Assistant {
			w.Write(`"$"`, ir.JoinText(message.Parts, ""))
		} else {
			writeContent(w, message.Parts)
		}
		w.Write(`}`)
	}
	for _, call := range message.ToolCalls {
		w.WriteItem(`{"type":"function_call","call_id":"$","name":"$","arguments":"$"}`, call.ID, call.Name, call.Arguments.AsText())
	}
	for _, call := range message.ToolCalls {
		w.WriteItem(`{"type":"function_call_output","call_id":"$","output":`, call.ID)
		if parts := call.Result.FormatParts(); len(ir.FilterMedia(parts)) > 0 {
			writeContent(w, parts)
		} else {
			w.Write(`"$"`, ir.JoinText(parts, `\n`))
		}
		w.Write(`}`)
	}
}

func writeContent(w *ir.Writer, parts []ir.Part) {
	if len(parts) == 1 && parts[0].Kind == ir.KindText {
		w.Write(`"$"`, parts[0].Text)
		return
	}
	w.Write(`[`)
	for _, part := range parts {
		switch {
		case part.Kind == ir.KindText:
			w.WriteItem(`{"type":"input_text","text":"$"`, part.Text)
		case part.Kind == ir.KindImage:
			w.WriteItem(`{"type":"input_image","detail":"$","image_url":`, cmp.Or(part.Detail, "auto"))
			w.WriteURL(part)
		case part.Kind == ir.KindPDF && part.URL != "":
			w.WriteItem(`{"type":"input_file","file_url":"$"`, part.URL)
		default:
			w.Require(part.Kind == ir.KindPDF, ir.UnknownMedia)
			w.WriteItem(`{"type":"input_file"`)
			openai.WriteFile(w, part)
		}
		w.Write(`}`)
	}
	w.Write(`]`)
}
