package messages

import (
	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

func writeMessages(w *ir.Writer, messages []ir.Message) {
	var open rawjson.Text
	beginRole := func(role rawjson.Text) {
		if role == open {
			return
		}
		if open != "" {
			w.Write(`]}`)
		}
		w.WriteItem(`{"role":"$","content":[`, role)
		open = role
	}
	w.WriteItem(`"messages":[`)
	for _, message := range messages {
		switch message.Role {
		case ir.User:
			beginRole("user")
			writeParts(w, message.Parts)
		case ir.Assistant:
			beginRole("assistant")
			writePart(w, ir.TextPart(ir.JoinText(message.Parts, "")))
			for _, call := range message.ToolCalls {
				w.WriteItem(toolUse, call.ID, call.Name, w.ReadArguments(call))
			}
			for _, call := range message.ToolCalls {
				beginRole("user")
				writeResult(w, call)
			}
		}
	}
	w.Write(`]}]`)
}

const toolUse = `{"type":"tool_use","id":"$","name":"$","input":$}`

func writeResult(w *ir.Writer, call *ir.ToolCall) {
	w.WriteItem(`{"type":"tool_result","tool_use_id":"$"`, call.ID)
	parts := call.Result.Parts
	if call.Result.Failed {
		w.WriteItem(`"is_error":true`)
		if len(parts) == 0 {
			parts = call.Result.FormatParts()
		}
	}
	if len(parts) == 1 && parts[0].Kind == ir.KindText {
		w.WriteItem(`"content":"$"`, parts[0].Text)
	} else if len(parts) > 0 {
		w.WriteItem(`"content":[`)
		writeParts(w, parts)
		w.Write(`]`)
	}
	w.Write(`}`)
}

func writeParts(w *ir.Writer, parts []ir.Part) {
	for _, part := range parts {
		writePart(w, part)
	}
}

func writePart(w *ir.Writer, part ir.Part) {
	switch part.Kind {
	case ir.KindText:
		if !part.IsBlank() {
			w.WriteItem(`{"type":"text","text":"$"}`, part.Text)
		}
		return
	case ir.KindImage:
		w.WriteItem(`{"type":"image"`)
	default:
		w.Require(part.Kind == ir.KindPDF, ir.UnknownMedia)
		w.WriteItem(`{"type":"document"`)
	}
	if part.URL != "" {
		w.WriteItem(`"source":{"type":"url","url":"$"}}`, part.URL)
	} else {
		w.WriteItem(`"source":{"type":"base64","media_type":"$","data":"$"}}`, part.MediaType, part.Data)
	}
}
