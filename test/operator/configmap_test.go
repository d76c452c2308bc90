package operator_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/llm-resilience/operator/internal/sidecar/config"
	"github.com/llm-resilience/operator/test/check"
)

func (f *fixture) getConfigMap() *corev1.ConfigMap {
	f.t.Helper()
	var configMap corev1.ConfigMap
	f.get("llmrp-agents", &configMap)
	return &configMap
}

func TestConfigMap_IsRenderedFromPolicy(t *testing.T) {
	f := newFixture(t)
	f.kubectl("create", "secret", "generic", "keys", "--from-literal=openai=sk-very-secret")
	f.apply(formatPolicy(keyedSpec))
	f.kubectl("wait", "llmrp/agents", "--for=condition=Ready", "--timeout=2m")

	p, configMap := f.getPolicy(), f.getConfigMap()
	file := []byte(configMap.Data["config.json"])
	parsed, err := config.Parse(file)
	check.NoError(t, err)
	check.NoError(t, check.Equal(*parsed.FindProvider("openai").APIKey, config.FileRef{Name: "keys", Key: "openai"}))
	check.NoError(t, check.Equal(p.Status.Revision, config.ComputeRevision(file)))
	check.NoError(t, check.Equal(p.Status.ObservedGeneration, p.Generation))
	if !metav1.IsControlledBy(configMap, p) || len(p.Finalizers) > 0 {
		t.Errorf("expected an owner reference and no finalizer, got %v and %v", configMap.OwnerReferences, p.Finalizers)
	}
	f.waitForEvent("Normal", "ConfigUpdated")
	if check.Contains(f.kubectl("get", "llmrp,configmaps,events", "-o", "yaml")+f.cluster.Manager.Log(), "sk-very-secret") == nil {
		t.Error("the key has leaked")
	}
}

func TestNewPolicy_HasNoObservedGeneration(t *testing.T) {
	f := newFixture(t)
	check.NoError(t, check.Equal(f.apply(formatPolicy(plainSpec), "-o", "jsonpath={.status.observedGeneration}"), "-1"))
}

func TestConfigMap_IsRestored(t *testing.T) {
	for name, damage := range map[string][]string{
		"edited":    {"patch", "configmap", "llmrp-agents", "-p", `{"data": {"config.json": "{}", "extra": "x"}}`},
		"deleted":   {"delete", "configmap", "llmrp-agents", "--wait=false"},
		"unlabeled": {"label", "configmap", "llmrp-agents", "llmresilience.dev/policy-"},
		"orphaned":  {"patch", "configmap", "llmrp-agents", "--type=merge", "-p", `{"metadata": {"ownerReferences": null}}`},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.apply(formatPolicy(plainSpec))
			f.waitForCondition("Ready=True/Reconciled")
			show := func() (string, error) {
				return f.tryKubectl("", "get", "configmap", "llmrp-agents", "-o", "jsonpath={.data}{.metadata.labels}{.metadata.ownerReferences}")
			}
			before, err := show()
			check.NoError(t, err)
			f.kubectl(damage...)
			f.waitUntil("the ConfigMap", func() error { now, _ := show(); return check.Equal(now, before) })
		})
	}
}

func TestConfigMap_IsAdoptedByRecreatedPolicy(t *testing.T) {
	f := newFixture(t)
	f.apply(formatPolicy(plainSpec))
	f.waitForCondition("Ready=True/Reconciled")
	f.kubectl("delete", "llmrp", "agents")
	f.apply(formatPolicy(plainSpec))
	p := f.waitForCondition("Ready=True/Reconciled")
	if configMap := f.getConfigMap(); !metav1.IsControlledBy(configMap, p) || len(configMap.OwnerReferences) != 1 {
		t.Errorf("the owners are %v", configMap.OwnerReferences)
	}
}

func TestConfigMap_ForeignOneIsReportedAndUnchanged(t *testing.T) {
	f := newFixture(t)
	f.kubectl("create", "configmap", "llmrp-agents", "--from-literal=config.json=theirs")
	f.apply(formatPolicy(plainSpec))
	f.waitForCondition("Ready=False/ConfigMapConflict", "llmrp-agents")
	f.waitForCondition("Propagated=Unknown/NotRendered")
	f.waitForEvent("Warning", "ConfigMapConflict")
	check.NoError(t, check.Equal(f.getConfigMap().Data["config.json"], "theirs"))
	f.expectManifestRejected(formatPod("agent", annotated), `"llmrp-agents" does not belong`)

	f.kubectl("delete", "configmap", "llmrp-agents")
	f.waitForCondition("Ready=True/Reconciled")
}

func TestConfigMap_WriteFailureIsReported(t *testing.T) {
	f := newFixture(t)
	f.apply(formatPolicy(plainSpec))
	before := f.waitForCondition("Ready=True/Reconciled")
	f.kubectl("patch", "configmap", "llmrp-agents", "-p", `{"immutable": true}`)
	f.kubectl("patch", "llmrp", "agents", "--type=merge", "-p", `{"spec": {"retry": {"maxAttempts": 5}}}`)
	after := f.waitForCondition("Ready=False/ConfigMapNotWritten", "immutable")
	check.NoError(t, check.Equal(after.Status.Revision, before.Status.Revision))

	check.NoError(t, client.IgnoreNotFound(f.cluster.Client.Delete(t.Context(), f.getConfigMap())))
	f.waitForCondition("Ready=True/Reconciled")
}

func TestReferences_ResolveAsObjectsAreCreated(t *testing.T) {
	f := newFixture(t)
	f.apply(formatPolicy(`{providers: [{name: local, type: OpenAICompatible, baseURL: "https://llm.test/v1",
    auth: {apiKeySecretRef: {name: keys, key: local}}, caBundle: {configMapKeyRef: {name: ca, key: ca.crt}}}]}`))
	f.waitForCondition("ReferencesResolved=False/SecretNotFound", `"keys"`, `"local"`)
	f.waitForCondition("Ready=False/SecretNotFound")
	f.waitForEvent("Warning", "SecretNotFound")
	f.apply(formatPod("starts-regardless", annotated))
	check.NoError(t, check.Contains(f.getConfigMap().Data["config.json"], "llm.test"))

	f.kubectl("create", "secret", "generic", "keys", "--from-literal=other=x")
	f.waitForCondition("ReferencesResolved=False/KeyNotFound", `"local" in Secret "keys"`)
	f.kubectl("patch", "secret", "keys", "-p", `{"stringData": {"local": "x"}}`)
	f.waitForCondition("ReferencesResolved=False/ConfigMapNotFound", `"ca"`)
	f.kubectl("create", "configmap", "ca", "--from-literal=ca.crt=x")
	f.waitForCondition("Ready=True/Reconciled")
	f.waitForEvent("Normal", "Resolved")

	f.kubectl("delete", "secret", "keys")
	f.waitForCondition("Ready=False/SecretNotFound")
}
