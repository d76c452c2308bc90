package webhook

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/llm-resilience/operator/api/v1alpha1"
)

// A real cache cannot be made to lag on demand, so this is the one test with fake clients.
func TestLoadConfig_FallsBackToAPIOnCacheMiss(t *testing.T) {
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	fresh := &v1alpha1.LLMResiliencePolicy{
		Namespace: "team", Name: "agents",
		Spec: v1alpha1.LLMResiliencePolicySpec{Providers: []v1alpha1.Provider{{Name: "openai", Type: v1alpha1.OpenAI}}},
	}
	w := webhooks{
		cached:    fake.NewClientBuilder().WithScheme(scheme).Build(),
		apiReader: fake.NewClientBuilder().WithScheme(scheme).WithObjects(fresh).Build(),
	}
	if compiled, err := w.loadConfig(t.Context(), client.ObjectKeyFromObject(fresh)); err != nil || compiled.Policy != "agents" {
		t.Errorf("got %v, %v", compiled, err)
	}
}
