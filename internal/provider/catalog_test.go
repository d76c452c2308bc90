package provider_test

import (
	"slices"
	"testing"

	"github.com/llm-resilience/operator/internal/policy/schema"
	"github.com/llm-resilience/operator/internal/provider"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
)

func TestCatalog_HasOneCompleteEntryPerTypeOfTheCRD(t *testing.T) {
	enum := schema.Spec().Properties["providers"].Items.Properties["type"].Enum
	if len(enum) != len(provider.Catalog) {
		t.Errorf("the CRD has the types %v, and the catalog %d entries", enum, len(provider.Catalog))
	}
	for _, name := range enum {
		spec := provider.Type(name).Spec()
		if spec == nil || spec.Auth.Header == "" || spec.Framing == 0 || spec.SelectAPI == nil || spec.DefaultBaseURL+spec.ExampleBaseURL == "" {
			t.Fatalf("the entry of %s is incomplete: %+v", name, spec)
		}
		if sdk := spec.SDK.Spec(); sdk.DefaultType.SDK() != spec.SDK || !slices.Contains(sdk.APIs, spec.SelectAPI(protocol.Chat, provider.OpenAI)) {
			t.Errorf("the SDK of %s is unknown, or does not call the API that SelectAPI returns", name)
		}
	}
}
