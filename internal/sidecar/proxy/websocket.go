package proxy

import (
	"net/http"
	"strings"

	"github.com/llm-resilience/operator/internal/sidecar/call"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/protocol/registry"
	"github.com/llm-resilience/operator/internal/sidecar/responsesws"
	"github.com/llm-resilience/operator/internal/sidecar/route"
)

// isProtectedWebSocket reports whether r opens a Responses WebSocket whose responses can be HTTP calls.
func isProtectedWebSocket(r *http.Request, destination route.Destination) bool {
	if r.Method != http.MethodGet || !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		return false
	}
	api, _, _ := registry.MatchPath(destination.SDK, destination.Path, r.URL.RawQuery)
	// Only the provider can negotiate a subprotocol, which may also carry the key.
	return api == protocol.Responses && r.Header.Get("Sec-WebSocket-Protocol") == "" &&
		!strings.EqualFold(r.Header.Get(responsesws.ModeHeader), responsesws.PassthroughMode)
}

// serveWebSocket leaves a valid upgrade without an outcome, so that only its responses are recorded.
func (p *Proxy) serveWebSocket(w *responseWriter, r *http.Request) {
	// Codex switches to HTTP at once on 426, and keeps its own history. Other clients fail on it.
	if strings.HasPrefix(strings.ToLower(r.UserAgent()), "codex") {
		http.Error(w.w, errorPrefix+"send Responses calls over HTTP", http.StatusUpgradeRequired)
		return
	}
	if p.webSockets.ServeConnection(w.w, r) != nil {
		w.record.Outcome, w.record.Rejection = call.OutcomeFailed, "the WebSocket handshake is invalid"
	}
}
