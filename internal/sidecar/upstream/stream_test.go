package upstream

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/llm-resilience/operator/internal/provider"
	"github.com/llm-resilience/operator/internal/sidecar/call"
	"github.com/llm-resilience/operator/internal/sidecar/memory"
	"github.com/llm-resilience/operator/internal/sidecar/protocol/chat"
)

func TestStream_CloseReleasesUnreportedFailure(t *testing.T) {
	const events = `data: {"choices":[{"delta":{"content":"Hi"}}]}` + "\n\n" + `data: {"error":{"code":502}}` + "\n\n"
	buffers := memory.New(1 << 20)
	response := &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(events))}
	s := newStreamReader(exchange{
		ctx: t.Context(), request: &call.Request{Budget: buffers}, attempt: &call.Attempt{},
		target:   &Target{Provider: &Provider{Type: provider.OpenAI}},
		response: response, body: response.Body, buffer: buffers.NewBuffer(), protocol: chat.Protocol{},
	})
	if frame, failure := s.Next(); !frame.HasContent || failure != nil {
		t.Fatalf("got %+v and %v, expected the content before the error", frame, failure)
	}
	if s.Close(); buffers.Used() != 0 {
		t.Errorf("%d bytes are still reserved", buffers.Used())
	}
}
