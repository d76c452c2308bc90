package call

import (
	"net/http"
	"reflect"
	"testing"
	"time"

	"github.com/llm-resilience/operator/internal/sidecar/memory"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
)

// A new field of Request fails this test until both the original below and WithBody have it.
func TestWithBody_CopiesEveryField(t *testing.T) {
	budget := memory.New(1 << 20)
	original := &Request{
		MaxOutputTokens: 1, API: protocol.Responses, Path: "/responses", Query: "a=b", Header: http.Header{},
		Traits: func() protocol.Traits { return protocol.Traits{} }, Container: "app", CredentialHash: 1, TenantHash: 2,
		ClientTimeout: time.Second, IsClientRetry: true, Buffered: true, Start: time.Now(), Budget: budget,
	}
	for field, value := range reflect.ValueOf(original.WithBody(budget.NewBuffer())).Elem().Fields() {
		if value.IsZero() {
			t.Errorf("the copy lacks %s", field.Name)
		}
	}
}
