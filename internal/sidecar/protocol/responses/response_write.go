package responses

import (
	"strconv"
	"time"

	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/protocol/openai"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// WriteResponse writes a non-streaming response.
func (Codec) WriteResponse(w *ir.Writer, response *ir.Response) error {
	newStreamEncoder().writeResponse(w, response, getStatus(response))
	return nil
}

// NewStreamEncoder returns the writer of one stream.
func (Codec) NewStreamEncoder(bool) ir.StreamEncoder { return newStreamEncoder() }

type streamEncoder struct {
	id       rawjson.Text
	created  int
	sequence int
	// itemID is the id of the open item.
	itemID rawjson.Text
}

func newStreamEncoder() *streamEncoder {
	return &streamEncoder{id: ir.GenerateID("resp"), created: int(time.Now().Unix())}
}

const (
	inProgress rawjson.Text = "in_progress"
	completed  rawjson.Text = "completed"
	incomplete rawjson.Text = "incomplete"
)

func getStatus(response *ir.Response) rawjson.Text {
	if response.Stop == protocol.StopIncomplete || response.Stop == protocol.StopRefusal {
		return incomplete
	}
	return completed
}

func (e *streamEncoder) writeResponse(w *ir.Writer, response *ir.Response, status rawjson.Text) {
	w.Write(`{"id":"$","object":"response","created_at":$,"model":"$","status":"$","error":null`, e.id, e.created, response.Model, status)
	switch {
	case status != incomplete:
		w.WriteItem(`"incomplete_details":null`)
	case response.Stop == protocol.StopIncomplete:
		w.WriteItem(`"incomplete_details":{"reason":"max_output_tokens"}`)
	default:
		w.WriteItem(`"incomplete_details":{"reason":"content_filter"}`)
	}
	w.WriteItem(`"store":false,"parallel_tool_calls":true,"tool_choice":"auto","tools":[],"output":[`)
	for i := range response.Blocks {
		if isTruncated(response, &response.Blocks[i]) {
			continue
		}
		w.WriteItem(``)
		if i == len(response.Blocks)-1 {
			e.writeItem(w, response, i, status)
		} else {
			e.writeItem(w, response, i, completed)
		}
	}
	w.Write(`]`)
	if status == inProgress {
		w.WriteItem(`"usage":null`)
	} else {
		openai.WriteUsage(w, response.Usage, "input", "output")
	}
	w.Write(`}`)
}

// formatItemID has the prefix that OpenAI requires of such an item when it comes back as input.
func (e *streamEncoder) formatItemID(response *ir.Response, index int) rawjson.Text {
	suffix := e.id[len("resp"):] + rawjson.Text(strconv.Itoa(index))
	block := &response.Blocks[index]
	switch builtin := findBuiltinTool(func(b builtinTool) bool { return b.kind == block.Kind }); {
	case builtin != nil:
		return builtin.idPrefix + suffix
	case block.Kind == ir.Custom:
		return "ctc" + suffix
	case block.IsToolCall():
		return "fc" + suffix
	default:
		return "msg" + suffix
	}
}

// isTruncated reports whether a buffered call is omitted, since a client would run it with part of its input.
func isTruncated(response *ir.Response, block *ir.Block) bool {
	if !block.Kind.IsBuffered() {
		return false
	}
	arguments, _ := response.ParseArguments(block)
	return arguments == ""
}

const textPart = `{"type":"output_text","text":"$","annotations":[],"logprobs":[]}`

func (e *streamEncoder) writeItem(w *ir.Writer, response *ir.Response, index int, status rawjson.Text) {
	block := &response.Blocks[index]
	w.Write(`{"id":"$","status":"$",`, e.formatItemID(response, index), status)
	if block.Namespace != "" {
		w.Write(`"namespace":"$",`, block.Namespace)
	}
	switch {
	case block.Kind == ir.Custom && status == inProgress:
		writeBufferedCall(w, block, `""`)
		w.Write(`}`)
	case block.Kind.IsBuffered():
		arguments, _ := response.ParseArguments(block)
		writeBufferedCall(w, block, arguments)
		w.Write(`}`)
	case block.IsToolCall():
		w.Write(`"type":"function_call","call_id":"$","name":"$","arguments":"$"}`, block.ID, block.Name, block.Content())
	case status == inProgress:
		w.Write(`"type":"message","role":"assistant","content":[]}`)
	default:
		w.Write(`"type":"message","role":"assistant","content":[`+textPart+`]}`, block.Content())
	}
}

const eventEnd = "}\n\n"

// writeEventStart writes an event as far as its own members.
func (e *streamEncoder) writeEventStart(w *ir.Writer, kind rawjson.Text) {
	w.Write("event: response.$\n"+`data: {"type":"response.$","sequence_number":$,`, kind, kind, e.sequence)
	e.sequence++
}

func (e *streamEncoder) writeResponseEvent(w *ir.Writer, response *ir.Response, kind, status rawjson.Text) {
	e.writeEventStart(w, kind)
	w.Write(`"response":`)
	e.writeResponse(w, response, status)
	w.Write(eventEnd)
}

func (e *streamEncoder) writeItemEvent(w *ir.Writer, response *ir.Response, kind, status rawjson.Text) {
	_, index := response.GetLastBlock()
	e.writeEventStart(w, kind)
	w.Write(`"output_index":$,"item":`, index)
	e.writeItem(w, response, index, status)
	w.Write(eventEnd)
}

// writeContentEvent writes an event about what is in the open item.
func (e *streamEncoder) writeContentEvent(w *ir.Writer, response *ir.Response, kind rawjson.Text, members string, arguments ...any) {
	_, index := response.GetLastBlock()
	e.writeEventStart(w, kind)
	w.Write(`"item_id":"$","output_index":$,`, e.itemID, index)
	w.Write(members, arguments...)
	w.Write(eventEnd)
}

func (e *streamEncoder) WriteStart(w *ir.Writer, response *ir.Response) {
	e.writeResponseEvent(w, response, "created", inProgress)
	e.writeResponseEvent(w, response, inProgress, inProgress)
}

func (e *streamEncoder) WriteBlockStart(w *ir.Writer, response *ir.Response) {
	block, index := response.GetLastBlock()
	e.itemID = e.formatItemID(response, index)
	if !block.Kind.IsBuffered() {
		e.writeItemEvent(w, response, "output_item.added", inProgress)
	}
	if !block.IsToolCall() {
		e.writeContentEvent(w, response, "content_part.added", `"content_index":0,"part":`+textPart, rawjson.Text(""))
	}
}

func (e *streamEncoder) WriteDelta(w *ir.Writer, response *ir.Response, delta rawjson.Text) {
	if block, _ := response.GetLastBlock(); !block.IsToolCall() {
		e.writeContentEvent(w, response, "output_text.delta", `"content_index":0,"delta":"$","logprobs":[]`, delta)
	} else if !block.Kind.IsBuffered() {
		e.writeContentEvent(w, response, "function_call_arguments.delta", `"delta":"$"`, delta)
	}
}

func (e *streamEncoder) WriteBlockEnd(w *ir.Writer, response *ir.Response) {
	block, _ := response.GetLastBlock()
	if block.Kind.IsBuffered() {
		e.writeBufferedItem(w, response, block)
		return
	}
	if content := block.Content(); block.IsToolCall() {
		e.writeContentEvent(w, response, "function_call_arguments.done", `"name":"$","arguments":"$"`, block.Name, content)
	} else {
		e.writeContentEvent(w, response, "output_text.done", `"content_index":0,"text":"$","logprobs":[]`, content)
		e.writeContentEvent(w, response, "content_part.done", `"content_index":0,"part":`+textPart, content)
	}
	e.writeItemEvent(w, response, "output_item.done", getStatus(response))
}

// writeBufferedItem writes all events of a call at once.
func (e *streamEncoder) writeBufferedItem(w *ir.Writer, response *ir.Response, block *ir.Block) {
	arguments, _ := response.ParseArguments(block)
	if arguments == "" {
		return
	}
	e.writeItemEvent(w, response, "output_item.added", inProgress)
	if block.Kind == ir.Custom {
		e.writeContentEvent(w, response, "custom_tool_call_input.delta", `"delta":$`, arguments)
		e.writeContentEvent(w, response, "custom_tool_call_input.done", `"input":$`, arguments)
	}
	e.writeItemEvent(w, response, "output_item.done", completed)
}

// WriteKeepAlive repeats the opening, since the SDKs' accumulators reject a keepalive event.
func (e *streamEncoder) WriteKeepAlive(w *ir.Writer, response *ir.Response) {
	if len(response.Blocks) == 0 {
		e.writeResponseEvent(w, response, inProgress, inProgress)
	}
}

func (e *streamEncoder) WriteEnd(w *ir.Writer, response *ir.Response) error {
	e.writeResponseEvent(w, response, getStatus(response), getStatus(response))
	return nil
}
