package operator_test

import (
	"strings"
	"testing"
	"time"

	"github.com/llm-resilience/operator/internal/policy"
	"github.com/llm-resilience/operator/test/check"
	"github.com/llm-resilience/operator/test/cluster"
)

func formatDrillPatch(until time.Time) string {
	return `{"spec": {"drill": {"provider": "openai", "until": "` + until.UTC().Format(time.RFC3339) + `"}}}`
}

func (f *fixture) expectCommandRejected(substrings string, args ...string) {
	f.t.Helper()
	output, err := f.tryKubectl("", args...)
	if err == nil {
		f.t.Fatalf("%q was allowed", args)
	}
	check.NoError(f.t, check.Contains(output, substrings))
}

func (f *fixture) waitForPermission(verb, resource, expected string) {
	f.t.Helper()
	f.waitUntil("RBAC", func() error {
		output, _ := f.tryKubectl("", "auth", "can-i", verb, resource)
		return check.Contains("\n"+output, "\n"+expected)
	})
}

func TestInvalidPolicy_IsRejectedWithCompilerErrors(t *testing.T) {
	f := newFixture(t)
	invalid := formatPolicy(`{providers: [{name: openai, type: OpenAI}], intercept: [absent], retry: {baseDelay: 1m, maxDelay: 1s}}`)
	_, err := policy.Load([]byte("---\n"+invalid), "")
	if err == nil {
		t.Fatal("the policy is valid")
	}
	f.expectManifestRejected(invalid, err.Error())

	f.apply(formatPolicy(plainSpec))
	f.expectCommandRejected("spec.drill.until", "patch", "llmrp", "agents", "--type=merge", "-p", formatDrillPatch(time.Now().Add(25*time.Hour)))
}

func TestPolicyWriter_NeedsAccessToSecrets(t *testing.T) {
	admin := newFixture(t)
	admin.kubectl("create", "rolebinding", "writer", "--clusterrole=llm-resilience-policy-editor", "--user=writer")
	writer := admin.asUser("writer", "key-holders")
	writer.waitForPermission("create", "llmrp", "yes")
	const rejection = `"writer" may not get the Secret "keys"`

	writer.expectManifestRejected(formatPolicy(keyedSpec), rejection)
	writer.apply(formatPolicy(plainSpec))
	writer.expectManifestRejected(formatPolicy(keyedSpec), rejection)

	// Nor may they send elsewhere a key that someone else named. A drill or a label moves no key.
	admin.apply(formatPolicy(keyedSpec))
	writer.expectManifestRejected(formatPolicy(strings.Replace(keyedSpec, "type: OpenAI",
		`type: OpenAI, baseURL: "https://elsewhere.test/v1"`, 1)), rejection)
	writer.kubectl("patch", "llmrp", "agents", "--type=merge", "-p", formatDrillPatch(time.Now().Add(time.Hour)))
	writer.kubectl("label", "llmrp", "agents", "team=research")

	admin.kubectl("create", "role", "keys", "--verb=get", "--resource=secrets", "--resource-name=keys")
	admin.kubectl("create", "rolebinding", "keys", "--role=keys", "--group=key-holders")
	writer.waitForPermission("get", "secret/keys", "yes")
	writer.kubectl("patch", "llmrp", "agents", "--type=merge", "-p", `{"spec": {"retry": {"maxAttempts": 2}}}`)
	writer.expectManifestRejected(formatPolicy(strings.Replace(keyedSpec, "name: keys", "name: others", 1)), `may not get the Secret "others"`)
}

func TestConfigMapWriter_NeedsAccessToSecrets(t *testing.T) {
	admin := newFixture(t)
	admin.apply(formatPolicy(keyedSpec))
	admin.kubectl("wait", "configmap/llmrp-agents", "--for=create", "--timeout=2m")
	admin.kubectl("create", "role", "settings", "--verb=get,create,patch", "--resource=configmaps")
	admin.kubectl("create", "rolebinding", "settings", "--role=settings", "--user=writer")
	writer := admin.asUser("writer")
	const rejection = "must be allowed to get the namespace's Secrets"
	writer.waitUntil("RBAC and the admission policy", func() error {
		output, _ := writer.tryKubectl("", "create", "configmap", "llmrp-later", "--dry-run=server")
		return check.Contains(output, rejection)
	})

	writer.expectCommandRejected(rejection, "patch", "configmap", "llmrp-agents", "-p", `{"data": {"config.json": "{}"}}`)
	writer.expectCommandRejected(rejection, "patch", "configmap", "llmrp-agents", "-p", `{"data": null, "binaryData": {"config.json": "e30="}}`)
	writer.expectManifestRejected(`{apiVersion: v1, kind: ConfigMap, metadata: {name: llmrp-later}, data: {config.json: "{}"}}`, rejection)
	writer.kubectl("label", "configmap", "llmrp-agents", "team=research")
	writer.kubectl("create", "configmap", "settings", "--from-literal=a=b")
}

func TestManagerAccount_IsConfined(t *testing.T) {
	admin := newFixture(t)
	// Two sources give the sidecar variables of the same name, which must not break a patch.
	agent := strings.Replace(formatPod("agent", annotated), "image: agent", "image: agent, envFrom: [{configMapRef: {name: a}}, {secretRef: {name: b}}]", 1)
	admin.apply(formatPolicy(plainSpec) + "\n---\n" + agent + "\n---\n" + formatPod("other", "{}"))
	admin.kubectl("create", "configmap", "settings")
	manager := admin.asUser(cluster.ManagerAccount)

	const confined = "the manager may"
	manager.waitUntil("the admission policy", func() error {
		output, _ := manager.tryKubectl("", "annotate", "pod", "other", "llmresilience.dev/touched=now", "--dry-run=server")
		return check.Contains(output, confined)
	})
	manager.kubectl("annotate", "pod", "agent", "llmresilience.dev/touched=now")
	for command, rejection := range map[string]string{
		"set image pod/agent agent=other":                             confined,
		"set image pod/agent llm-resilience=other":                    confined,
		"label pod agent app-":                                        confined,
		"annotate pod agent other=value":                              confined,
		"annotate pod agent llmresilience.dev/policy-":                confined,
		`patch pod agent -p {"metadata":{"finalizers":["a.test/b"]}}`: confined,
		`patch pod agent -p {"spec":{"activeDeadlineSeconds":1}}`:     confined,
		"create configmap another":                                    confined,
		"delete pod agent":                                            "forbidden",
		"delete configmap settings":                                   "forbidden",
		"get secrets":                                                 "forbidden",
		"create secret generic another":                               "forbidden",
		`patch llmrp agents --type=merge -p {"spec":{"retry":{}}}`:    "forbidden",
		`patch pod agent --subresource=ephemeralcontainers -p {}`:     "forbidden",

		`patch mutatingwebhookconfiguration llm-resilience-webhook --dry-run=server --type=json -p [{"op":"remove","path":"/webhooks/0/matchConditions"}]`: confined,
	} {
		manager.expectCommandRejected(rejection, strings.Fields(command)...)
	}
	check.NoError(t, check.Equal(admin.getPod("agent").Spec.Containers[0].Image, "agent"))
}
