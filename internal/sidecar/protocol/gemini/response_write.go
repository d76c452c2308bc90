package gemini

import (
	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// base64SkipSignature goes back to the caller's own model with the call. A signature is base64, and
// this is skipSignature in the standard alphabet, the only one that Google's Go SDK decodes.
const base64SkipSignature = `"skip/thought/signature/validator"`

var finishReasons = [...]rawjson.Text{
	protocol.StopCompleted: "STOP", protocol.StopToolUse: "STOP", protocol.StopIncomplete: "MAX_TOKENS", protocol.StopRefusal: "SAFETY",
}

const responseHead = `{"candidates":[{"index":0,"content":{"role":"model","parts":[`

// WriteResponse writes a non-streaming response.
func (Codec) WriteResponse(w *ir.Writer, response *ir.Response) error {
	return writeLast(w, response, ir.GenerateID("gen"), true)
}

// writeLast writes the response that ends a response: its calls and, unless it has been sent, its text.
func writeLast(w *ir.Writer, response *ir.Response, id rawjson.Text, withText bool) error {
	w.Write(responseHead)
	empty := true
	for _, block := range response.Blocks {
		if block.IsToolCall() {
			input, err := response.ParseArguments(&block)
			if err != nil {
				return err
			}
			if input != "" {
				w.WriteItem(functionCall+base64SkipSignature+`}`, block.ID, block.Name, input)
				empty = false
			}
		} else if withText {
			w.WriteItem(`{"text":"$"}`, block.Content())
			empty = false
		}
	}
	if empty {
		w.Write(`{"text":""}`)
	}
	u := response.Usage
	w.Write(`]},"finishReason":"$"}],"modelVersion":"$","responseId":"$"`, finishReasons[response.Stop], response.Model, id)
	w.WriteItem(`"usageMetadata":{"promptTokenCount":$,"candidatesTokenCount":$,"totalTokenCount":$`,
		u.Input, max(0, u.Output-u.Reasoning), u.Input+u.Output)
	w.WriteMember("cachedContentTokenCount", rawjson.FormatNumber(u.CacheRead))
	w.WriteMember("thoughtsTokenCount", rawjson.FormatNumber(min(u.Reasoning, u.Output)))
	w.Write(`}}`)
	return nil
}

// NewStreamEncoder returns the writer of one stream.
func (Codec) NewStreamEncoder(bool) ir.StreamEncoder {
	return &streamEncoder{id: ir.GenerateID("gen")}
}

// streamEncoder sends text immediately, and calls at the end: the API has only complete calls, all in one event.
type streamEncoder struct{ id rawjson.Text }

const eventEnd = "\r\n\r\n"

func (*streamEncoder) WriteStart(*ir.Writer, *ir.Response)      {}
func (*streamEncoder) WriteBlockStart(*ir.Writer, *ir.Response) {}
func (*streamEncoder) WriteBlockEnd(*ir.Writer, *ir.Response)   {}

func (e *streamEncoder) WriteDelta(w *ir.Writer, response *ir.Response, delta rawjson.Text) {
	if block, _ := response.GetLastBlock(); block.IsToolCall() {
		e.WriteKeepAlive(w, response)
		return
	}
	w.Write(`data: `+responseHead+`{"text":"$"}]}}],"modelVersion":"$","responseId":"$"}`+eventEnd, delta, response.Model, e.id)
}

// WriteKeepAlive sends an empty event, since Google's SDKs fail on a comment.
func (*streamEncoder) WriteKeepAlive(w *ir.Writer, _ *ir.Response) { w.Write(eventEnd) }

func (e *streamEncoder) WriteEnd(w *ir.Writer, response *ir.Response) error {
	w.Write(`data: `)
	err := writeLast(w, response, e.id, false)
	w.Write(eventEnd)
	return err
}
