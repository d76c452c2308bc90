package chat

import (
	"slices"
	"strconv"
	"time"

	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/protocol/openai"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

var finishReasons = [...]rawjson.Text{
	protocol.StopCompleted: "stop", protocol.StopToolUse: "tool_calls", protocol.StopIncomplete: "length", protocol.StopRefusal: "content_filter",
}

// WriteResponse writes a non-streaming response.
func (Codec) WriteResponse(w *ir.Writer, response *ir.Response) error {
	writeHead(w, response, "chat.completion")
	w.Write(`{"index":0,"message":{"role":"assistant","refusal":null`)
	var text []ir.Part
	for _, block := range response.Blocks {
		if !block.IsToolCall() {
			text = append(text, ir.TextPart(block.Content()))
		}
	}
	calls := len(response.Blocks) - len(text)
	if calls > 0 && len(text) == 0 {
		w.WriteItem(`"content":null`)
	} else {
		w.WriteItem(`"content":"$"`, ir.JoinText(text, ""))
	}
	if legacy := findLegacyCall(response); legacy != nil {
		w.WriteItem(`"function_call":{"name":"$","arguments":"$"}`, legacy.Name, legacy.Content())
	} else if calls > 0 {
		w.WriteItem(`"tool_calls":[`)
		for _, block := range response.Blocks {
			if block.Kind == ir.Custom {
				writeCustomCall(w, response, &block, "")
			} else if block.IsToolCall() {
				writeCall(w, block.ID, block.Name, block.Content())
			}
		}
		w.Write(`]`)
	}
	w.Write(`},"logprobs":null,"finish_reason":"$"}]`, getFinishReason(response))
	openai.WriteUsage(w, response.Usage, "prompt", "completion")
	w.Write(`}`)
	return nil
}

// findLegacyCall returns the first call of a request's functions. That form supports only one.
func findLegacyCall(response *ir.Response) *ir.Block {
	if index := slices.IndexFunc(response.Blocks, func(b ir.Block) bool { return b.Kind == ir.LegacyFunction }); index >= 0 {
		return &response.Blocks[index]
	}
	return nil
}

func getFinishReason(response *ir.Response) rawjson.Text {
	if response.Stop == protocol.StopToolUse && findLegacyCall(response) != nil {
		return "function_call"
	}
	return finishReasons[response.Stop]
}

// writeCustomCall writes a free-form call, unless it was truncated. index is absent outside a stream.
func writeCustomCall(w *ir.Writer, response *ir.Response, block *ir.Block, index rawjson.Value) {
	if input, _ := response.ParseArguments(block); input != "" {
		w.WriteItem(`{"id":"$","type":"custom","custom":{"name":"$","input":$}`, block.ID, block.Name, input)
		w.WriteMember("index", index)
		w.Write(`}`)
	}
}

// writeHead writes a response or a chunk as far as its first choice.
func writeHead(w *ir.Writer, response *ir.Response, object rawjson.Text) {
	w.Write(`{"id":"$","object":"$","created":$,"model":"$","choices":[`,
		ir.GenerateID("chatcmpl"), object, int(time.Now().Unix()), response.Model)
}

// NewStreamEncoder returns the writer of one stream.
func (Codec) NewStreamEncoder(includeUsage bool) ir.StreamEncoder {
	return &streamEncoder{includeUsage: includeUsage}
}

type streamEncoder struct {
	includeUsage bool
	// head is the same in every chunk.
	head      rawjson.Value
	callCount int
}

func (e *streamEncoder) WriteStart(w *ir.Writer, response *ir.Response) {
	head := ir.NewAppendWriter(nil)
	writeHead(&head, response, "chat.completion.chunk")
	e.head = rawjson.NewValue(head.Bytes())
	e.writeChunk(w, `"role":"assistant","content":""`)
}

func (e *streamEncoder) writeChunk(w *ir.Writer, delta string, arguments ...any) {
	w.Write(`data: ${"index":0,"delta":{`, e.head)
	w.Write(delta, arguments...)
	w.Write(`},"finish_reason":null}]}` + "\n\n")
}

func (e *streamEncoder) WriteBlockStart(w *ir.Writer, response *ir.Response) {
	switch block, _ := response.GetLastBlock(); {
	case block.Kind == ir.LegacyFunction && block == findLegacyCall(response):
		e.writeChunk(w, `"function_call":{"name":"$","arguments":""}`, block.Name)
	case block.Kind == ir.Function && block.IsToolCall():
		e.writeChunk(w, `"tool_calls":[{"index":$,"id":"$","type":"function","function":{"name":"$","arguments":""}}]`, e.callCount, block.ID, block.Name)
		e.callCount++
	}
}

func (e *streamEncoder) WriteDelta(w *ir.Writer, response *ir.Response, delta rawjson.Text) {
	switch block, _ := response.GetLastBlock(); {
	case !block.IsToolCall():
		e.writeChunk(w, `"content":"$"`, delta)
	case block.Kind == ir.Function:
		e.writeChunk(w, `"tool_calls":[{"index":$,"function":{"arguments":"$"}}]`, e.callCount-1, delta)
	case block == findLegacyCall(response):
		e.writeChunk(w, `"function_call":{"arguments":"$"}`, delta)
	}
}

func (e *streamEncoder) WriteBlockEnd(w *ir.Writer, response *ir.Response) {
	if block, _ := response.GetLastBlock(); block.Kind == ir.Custom {
		w.Write(`data: ${"index":0,"delta":{"tool_calls":[`, e.head)
		writeCustomCall(w, response, block, rawjson.Value(strconv.Itoa(e.callCount)))
		w.Write(`]},"finish_reason":null}]}` + "\n\n")
		e.callCount++
	}
}

func (e *streamEncoder) WriteKeepAlive(w *ir.Writer, _ *ir.Response) { e.writeChunk(w, "") }

func (e *streamEncoder) WriteEnd(w *ir.Writer, response *ir.Response) error {
	w.Write(`data: ${"index":0,"delta":{},"finish_reason":"$"}]}`+"\n\n", e.head, getFinishReason(response))
	if e.includeUsage {
		w.Write(`data: $]`, e.head)
		openai.WriteUsage(w, response.Usage, "prompt", "completion")
		w.Write("}\n\n")
	}
	w.Write("data: [DONE]\n\n")
	return nil
}
