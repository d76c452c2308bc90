package translate

import (
	"github.com/llm-resilience/operator/internal/sidecar/config"
	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// FormatStaticResponse returns text as the body or stream that responds to request, or an *ir.IneligibleError.
func FormatStaticResponse(request Request, text string) ([]byte, error) {
	to, body := codecs[request.API], rawjson.NewValue(request.Body)
	if to == nil {
		return nil, &ir.IneligibleError{Reason: "embeddings", Field: "input"}
	}
	if !body.IsObject() || !body.IsValid() {
		return nil, &ir.IneligibleError{Reason: ir.Malformed}
	}
	var r ir.Request
	to.ReadSettings(&r, body.Object())
	r.Require(r.ToolChoice.Mode != ir.ChoiceRequired, "a demand for a tool call")
	r.Require(r.Format.Accepts(text), "a demand for JSON that the text does not meet")
	if err := r.Err(); err != nil {
		return nil, err
	}

	builder, w := ir.ResponseBuilder{Model: config.StaticName, Stop: protocol.StopCompleted}, ir.NewAppendWriter(nil)
	builder.AppendText(rawjson.Quote(text))
	var err error
	if request.Stream {
		err = builder.WriteStream(&w, to.NewStreamEncoder(r.StreamUsage))
	} else {
		err = to.WriteResponse(&w, &builder.Response)
	}
	return w.Bytes(), err
}
