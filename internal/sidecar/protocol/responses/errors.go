package responses

import (
	"fmt"

	"github.com/llm-resilience/operator/internal/sidecar/classify"
	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// FormatErrorFrame implements protocol.Protocol. A ContextWindow error is two events, as at OpenAI: the SDKs raise
// for the first, and Codex reads the code only from response.failed.
func (p Protocol) FormatErrorFrame(localError protocol.LocalError) []byte {
	if localError.Class != classify.ContextWindow {
		return p.Errors.FormatErrorFrame(localError)
	}
	return fmt.Appendf(nil, "event: error\n"+`data: {"type":"error","sequence_number":0,"error":%[1]s}`+"\n\nevent: response.failed\n"+
		`data: {"type":"response.failed","sequence_number":1,"response":{"id":"%[2]s","object":"response","status":"failed","output":[],"error":%[1]s}}`+"\n\n",
		rawjson.NewValue(p.FormatErrorBody(localError)).Get("error"), ir.GenerateID("resp"))
}
