package messages

import (
	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

var stopReasons = [...]rawjson.Text{
	protocol.StopCompleted: "end_turn", protocol.StopToolUse: "tool_use", protocol.StopIncomplete: "max_tokens", protocol.StopRefusal: "refusal",
}

// WriteResponse writes a non-streaming response.
func (Codec) WriteResponse(w *ir.Writer, response *ir.Response) error {
	writeHead(w, response)
	for _, block := range response.Blocks {
		if !block.IsToolCall() {
			w.WriteItem(`{"type":"text","text":"$"}`, block.Content())
			continue
		}
		input, err := response.ParseArguments(&block)
		if err != nil {
			return err
		}
		if input != "" {
			w.WriteItem(toolUse, block.ID, block.Name, input)
		}
	}
	w.Write(`]`)
	writeStop(w, response)
	writeUsage(w, response.Usage)
	w.Write(`}`)
	return nil
}

// writeHead writes a message as far as its first block.
func writeHead(w *ir.Writer, response *ir.Response) {
	w.Write(`{"id":"$","type":"message","role":"assistant","model":"$","content":[`, ir.GenerateID("msg"), response.Model)
}

func writeStop(w *ir.Writer, response *ir.Response) {
	if response.Stop == protocol.StopCompleted && response.StopSequence != "" {
		w.WriteItem(`"stop_reason":"stop_sequence","stop_sequence":"$"`, response.StopSequence)
	} else {
		w.WriteItem(`"stop_reason":"$","stop_sequence":null`, stopReasons[response.Stop])
	}
}

func writeUsage(w *ir.Writer, u protocol.Usage) {
	w.WriteItem(`"usage":{"input_tokens":$,"cache_read_input_tokens":$,"cache_creation_input_tokens":$,"output_tokens":$`,
		max(0, u.Input-u.CacheRead-u.CacheWrite), u.CacheRead, u.CacheWrite, u.Output)
	if u.Reasoning > 0 {
		w.WriteItem(`"output_tokens_details":{"thinking_tokens":$}`, u.Reasoning)
	}
	w.Write(`}`)
}

// NewStreamEncoder returns the writer of one stream.
func (Codec) NewStreamEncoder(bool) ir.StreamEncoder { return streamEncoder{} }

type streamEncoder struct{}

const eventEnd = "}\n\n"

// writeEventStart writes an event as far as its type.
func (streamEncoder) writeEventStart(w *ir.Writer, kind rawjson.Text) {
	w.Write("event: $\n"+`data: {"type":"$"`, kind, kind)
}

func (e streamEncoder) WriteStart(w *ir.Writer, response *ir.Response) {
	e.writeEventStart(w, "message_start")
	w.WriteItem(`"message":`)
	writeHead(w, response)
	w.Write(`],"stop_reason":null,"stop_sequence":null`)
	// Most targets report their counts at the end, where those replace these.
	writeUsage(w, protocol.Usage{Input: response.Usage.Input, CacheRead: response.Usage.CacheRead, CacheWrite: response.Usage.CacheWrite})
	w.Write(`}` + eventEnd)
}

func (e streamEncoder) WriteBlockStart(w *ir.Writer, response *ir.Response) {
	e.writeEventStart(w, "content_block_start")
	if block, index := response.GetLastBlock(); block.IsToolCall() {
		w.WriteItem(`"index":$,"content_block":`+toolUse+eventEnd, index, block.ID, block.Name, rawjson.Value("{}"))
	} else {
		w.WriteItem(`"index":$,"content_block":{"type":"text","text":""}`+eventEnd, index)
	}
}

func (e streamEncoder) WriteDelta(w *ir.Writer, response *ir.Response, delta rawjson.Text) {
	e.writeEventStart(w, "content_block_delta")
	if block, index := response.GetLastBlock(); block.IsToolCall() {
		w.WriteItem(`"index":$,"delta":{"type":"input_json_delta","partial_json":"$"}`+eventEnd, index, delta)
	} else {
		w.WriteItem(`"index":$,"delta":{"type":"text_delta","text":"$"}`+eventEnd, index, delta)
	}
}

func (e streamEncoder) WriteBlockEnd(w *ir.Writer, response *ir.Response) {
	_, index := response.GetLastBlock()
	e.writeEventStart(w, "content_block_stop")
	w.WriteItem(`"index":$`+eventEnd, index)
}

func (e streamEncoder) WriteKeepAlive(w *ir.Writer, _ *ir.Response) {
	e.writeEventStart(w, "ping")
	w.Write(eventEnd)
}

func (e streamEncoder) WriteEnd(w *ir.Writer, response *ir.Response) error {
	if err := response.CheckArguments(func(ir.ToolKind) bool { return true }); err != nil {
		return err
	}
	e.writeEventStart(w, "message_delta")
	w.WriteItem(`"delta":{`)
	writeStop(w, response)
	w.Write(`}`)
	writeUsage(w, response.Usage)
	w.Write(eventEnd)
	e.writeEventStart(w, "message_stop")
	w.Write(eventEnd)
	return nil
}
