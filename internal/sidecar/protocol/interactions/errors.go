package interactions

import (
	"cmp"
	"fmt"

	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/protocol/gemini"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// errorCodeOfStatus has this API's codes, which are strings. The Go SDK cannot decode generateContent's numbers.
var errorCodeOfStatus = map[int]string{
	400: "invalid_request", 401: "authentication", 402: "payment_required", 403: "permission_denied", 404: "not_found",
	413: "invalid_request", 429: "rate_limit_exceeded", 502: "service_unavailable", 503: "service_unavailable", 504: "deadline_exceeded",
}

// FormatErrorBody implements protocol.Protocol. The message has generateContent's wording.
func (Protocol) FormatErrorBody(localError protocol.LocalError) []byte {
	message := rawjson.NewValue(gemini.Protocol{}.FormatErrorBody(localError)).Get("error").Get("message")
	return fmt.Appendf(nil, `{"error":{"code":%q,"message":%s}}`, cmp.Or(errorCodeOfStatus[localError.Status], "api_error"), message)
}

// FormatErrorFrame implements protocol.Protocol.
func (p Protocol) FormatErrorFrame(localError protocol.LocalError) []byte {
	return fmt.Appendf(nil, "event: error\ndata: {\"event_type\":\"error\",%s\n\n", p.FormatErrorBody(localError)[1:])
}

// FormatKeepAlive implements protocol.Protocol.
func (Protocol) FormatKeepAlive() []byte { return []byte(": keep-alive\n\n") }
