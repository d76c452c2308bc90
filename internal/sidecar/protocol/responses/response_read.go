package responses

import (
	"cmp"
	"strings"

	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/protocol/openai"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// ReadResponse reads a non-streaming response.
func (Codec) ReadResponse(r *ir.ResponseBuilder, body rawjson.Value) {
	readEnd(r, body.Object(), protocol.StopUnknown)
}

// ReadEvent reads one event of a stream.
func (Codec) ReadEvent(r *ir.ResponseBuilder, data rawjson.Value) {
	event := data.Object()
	switch kind := event.Get("type").Unescape(); kind {
	case "response.output_text.delta":
		r.AppendText(event.Get("delta").Text())
	case "response.refusal.delta":
		r.AppendRefusal(event.Get("delta").Text())
	case "response.function_call_arguments.delta":
		r.AppendArguments(event.Get("output_index").Int(), event.Get("delta").Text())
	case "response.created":
		r.SetModel(event.Get("response").Get("model").Text())
	case "response.output_item.added":
		item := event.Get("item").Object()
		if r.SetCommentary(isCommentary(item)); item.Get("type") == `"function_call"` {
			r.BeginToolCall(event.Get("output_index").Int(), item.Get("call_id").Text(), item.Get("name").Text())
		}
	case "response.output_item.done":
		readOutput(r, event.Get("output_index").Int(), event.Get("item").Object(), false)
	default:
		if implied := terminalEvents[kind]; implied != 0 {
			readEnd(r, event.Get("response").Object(), implied)
		} else if strings.HasPrefix(kind, "response.reasoning") {
			r.RecordReasoning()
		}
	}
}

// readEnd reads a finished response, and its output unless that has come in events.
func readEnd(r *ir.ResponseBuilder, response rawjson.Object, implied protocol.StopReason) {
	r.SetModel(response.Get("model").Text())
	if !r.HasOutput() {
		index := 0
		for item := range response.Get("output").Elements() {
			readOutput(r, index, item.Object(), true)
			index++
		}
	}
	r.Usage = openai.ReadUsage(response.Get("usage"))
	r.SetStopReason(cmp.Or(readStopReason(response.Get("status"), response.Get("incomplete_details")), implied))
}

// readOutput reads the content of a finished item that no delta delivered.
func readOutput(r *ir.ResponseBuilder, index int, item rawjson.Object, nonStreaming bool) {
	switch item.Get("type").Unescape() {
	case "message":
		if r.SetCommentary(isCommentary(item)); nonStreaming || !r.HasText() {
			readOutputText(r, item.Get("content"))
		}
	case "function_call":
		if !r.HasToolCall(index, "") {
			r.BeginToolCall(index, item.Get("call_id").Text(), item.Get("name").Text())
		}
		r.SetArguments(index, item.Get("arguments").Text())
	case "reasoning":
	default:
		r.Fail(ir.ErrResponseContent)
	}
}

func readOutputText(r *ir.ResponseBuilder, content rawjson.Value) {
	for value := range content.Elements() {
		switch part := value.Object(); part.Get("type").Unescape() {
		case "output_text":
			r.AppendText(part.Get("text").Text())
		case "refusal":
			r.AppendRefusal(part.Get("refusal").Text())
		default:
			r.Fail(ir.ErrResponseContent)
		}
	}
}

func isCommentary(item rawjson.Object) bool { return item.Get("phase") == `"commentary"` }
