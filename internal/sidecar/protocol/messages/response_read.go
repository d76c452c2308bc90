package messages

import (
	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// ReadResponse reads a non-streaming response.
func (Codec) ReadResponse(r *ir.ResponseBuilder, body rawjson.Value) {
	message := body.Object()
	readStart(r, message)
	readStop(r, message)
}

// ReadEvent reads one event of a stream.
func (Codec) ReadEvent(r *ir.ResponseBuilder, data rawjson.Value) {
	switch event := data.Object(); event.Get("type").Unescape() {
	case "content_block_delta":
		switch delta := event.Get("delta").Object(); delta.Get("type").Unescape() {
		case "text_delta":
			r.AppendText(delta.Get("text").Text())
		case "input_json_delta":
			r.AppendArguments(event.Get("index").Int(), delta.Get("partial_json").Text())
		case "thinking_delta", "signature_delta":
			r.RecordReasoning()
		}
	case "content_block_start":
		readBlock(r, event.Get("index").Int(), event.Get("content_block").Object())
	case "content_block_stop":
		r.EndToolCall(event.Get("index").Int())
	case "message_start":
		readStart(r, event.Get("message").Object())
		r.Usage.Output = 0 // It is a placeholder.
	case "message_delta":
		readStop(r, event.Get("delta").Object())
		r.Usage.Update(readUsage(event.Get("usage")))
	}
}

func readStart(r *ir.ResponseBuilder, message rawjson.Object) {
	r.SetModel(message.Get("model").Text())
	r.Usage.Update(readUsage(message.Get("usage")))
	index := 0
	for block := range message.Get("content").Elements() {
		readBlock(r, index, block.Object())
		r.EndToolCall(index)
		index++
	}
}

func readBlock(r *ir.ResponseBuilder, index int, block rawjson.Object) {
	switch block.Get("type").Unescape() {
	case "text":
		r.AppendText(block.Get("text").Text())
	case "tool_use":
		r.BeginToolCall(index, block.Get("id").Text(), block.Get("name").Text())
		// In a stream, an empty input is a placeholder for the following fragments.
		if input := block.Get("input"); input.IsNonEmpty() {
			r.AppendArguments(index, ir.Arguments{Object: input}.AsText())
		}
	case "thinking", "redacted_thinking":
	default:
		r.Fail(ir.ErrResponseContent)
	}
}

func readStop(r *ir.ResponseBuilder, object rawjson.Object) {
	r.SetStopReason(protocol.ParseStopReason(object.Get("stop_reason").Unescape()))
	r.StopSequence = object.Get("stop_sequence").Text().Clone()
}
