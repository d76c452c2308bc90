package route

import (
	"net/http"

	"github.com/llm-resilience/operator/internal/sidecar/call"
	"github.com/llm-resilience/operator/internal/sidecar/memory"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/protocol/registry"
)

// convertContextWindowError makes a target's failure reach the caller in the wording of the caller's API. Even a
// server of that API may have a wording of its own, so its response is discarded.
func convertContextWindowError(request *call.Request, failure *call.Failure) {
	failure.Release()
	failure.Response = nil
	if request.API != protocol.Responses || !request.Stream {
		return
	}
	// OpenAI reports it inside the stream, and Codex does not recognize it in a 400.
	response := &call.ErrorResponse{Status: http.StatusOK, Header: call.NewContentTypeHeader(true), Stream: true, Body: request.Budget.NewBuffer()}
	events := registry.Get(request.API).FormatErrorFrame(failure.ToLocalError("the request is too long for the fallback"))
	if response.Body.Append(memory.NoWait, events) == nil {
		failure.Response = response
	}
}
