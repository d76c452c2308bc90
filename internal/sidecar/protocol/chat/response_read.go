package chat

import (
	"cmp"

	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/protocol/openai"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// ReadResponse reads a non-streaming response.
func (Codec) ReadResponse(r *ir.ResponseBuilder, body rawjson.Value) { readChunk(r, body, true) }

// ReadEvent reads one event of a stream.
func (Codec) ReadEvent(r *ir.ResponseBuilder, data rawjson.Value) { readChunk(r, data, false) }

func readChunk(r *ir.ResponseBuilder, data rawjson.Value, nonStreaming bool) {
	chunk := data.Object()
	r.SetModel(chunk.Get("model").Text())
	if usage := cmp.Or(chunk.Get("usage"), chunk.Get("x_groq").Get("usage")); usage != "" {
		r.Usage = openai.ReadUsage(usage)
	}
	choice := chunk.Get("choices").First().Object()
	if nonStreaming {
		readDelta(r, choice.Get("message").Object(), true)
	} else {
		readDelta(r, choice.Get("delta").Object(), false)
	}
	r.SetStopReason(protocol.ParseStopReason(choice.Get("finish_reason").Unescape()))
}

func readDelta(r *ir.ResponseBuilder, delta rawjson.Object, nonStreaming bool) {
	for _, member := range delta {
		switch member.Name {
		case "reasoning", "reasoning_content":
			if member.Value.IsNonEmpty() {
				r.RecordReasoning()
			}
		case "audio", "images", "function_call":
			// Some servers repeat their tool call in the legacy member.
			if member.Value.IsNonEmpty() && (member.Name != "function_call" || !delta.Get("tool_calls").IsNonEmpty()) {
				r.Fail(ir.ErrResponseContent)
			}
		}
	}
	readText(r, delta.Get("content"))
	r.AppendRefusal(delta.Get("refusal").Text())
	for value := range delta.Get("tool_calls").Elements() {
		call := value.Object()
		if !isFunction(call) && call.Get("type") != `""` {
			r.Fail(ir.ErrResponseContent)
		}
		function := call.Get("function").Object()
		index, id, name := call.Get("index"), call.Get("id").Text(), function.Get("name").Text()
		// Some servers number no call, or all alike. A new id, or a name with no number, begins one.
		if nonStreaming || !r.HasToolCall(index.Int(), "") || name != "" && (!r.HasToolCall(index.Int(), id) || index == "" && id == "") {
			r.BeginToolCall(index.Int(), id, name)
		}
		r.AppendArguments(index.Int(), ir.NewArguments(function.Get("arguments")).AsFragment())
	}
}

// readText reads content, which some servers give as parts.
func readText(r *ir.ResponseBuilder, content rawjson.Value) {
	if content == "" || content.IsString() {
		r.AppendText(content.Text())
		return
	}
	for part := range content.OneOrMany() {
		switch part.Get("type").Unescape() {
		case "text":
			r.AppendText(part.Get("text").Text())
		case "thinking":
			r.RecordReasoning()
		default:
			r.Fail(ir.ErrResponseContent)
		}
	}
}
