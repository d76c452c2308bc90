//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/llm-resilience/operator/api/v1alpha1"
	"github.com/llm-resilience/operator/test/check"
	"github.com/llm-resilience/operator/test/fakeprovider"
)

// applyAgentSample applies the quick start's policy with the base URLs of the fake providers. It
// patches the manifest locally, so the cluster never contains a policy with a vendor's URL.
func (f *fixture) applyAgentSample() {
	f.t.Helper()
	path, err := filepath.Abs("../../config/samples/agent.yaml")
	check.NoError(f.t, err)
	patch := fmt.Sprintf(`[
		{"op": "test", "path": "/spec/providers/0/type", "value": "Anthropic"},
		{"op": "add", "path": "/spec/providers/0/baseURL", "value": %q},
		{"op": "test", "path": "/spec/providers/1/type", "value": "OpenAI"},
		{"op": "add", "path": "/spec/providers/1/baseURL", "value": %q}
	]`, f.primary.getAnthropicURL(), f.backup.url)
	check.NoError(f.t, f.apply(f.kubectl("patch", "--local", "--filename", path, "--type", "json", "--patch", patch, "--output", "yaml")))
}

// The steps are those of docs/quickstart.md. TestMain has installed the operator.
func TestQuickStart_ServesOutageAndDrill(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.create(newDeployment(1, newAnthropicAgentPod()))
	f.waitForRollout()

	f.kubectl("create", "secret", "generic", secretName, "--from-literal=openai="+backupKey)
	f.applyAgentSample()
	f.kubectl("wait", "llmrp", policyName, "--for=condition=Ready", "--timeout", waitTimeout.String())

	annotate := []string{"annotate", "deployment", "agent", v1alpha1.PolicyAnnotation + "=" + policyName}
	// The webhook that warns has a short timeout and fails open.
	poller.WaitUntil(t, "annotating prints the warning", func() error {
		return check.Contains(f.kubectl(append(annotate, "--dry-run=server")...), "Warning", "assumed to be for anthropic", "ANTHROPIC_BASE_URL")
	})
	t.Log("\n" + f.kubectl(annotate...))
	f.waitForRollout()
	agent := f.getAgentName()
	variables := f.kubectl("get", "pod", agent, "--output", "jsonpath={.spec.containers[0].env[*].name}")
	if !strings.Contains(variables, "ANTHROPIC_BASE_URL") || strings.Contains(variables, "OPENAI") {
		t.Fatalf("the agent's variables are %s, expected only Anthropic's SDK to be redirected", variables)
	}

	checkServed(t, f, agent, f.primary, "success")
	if api := f.primary.fetchLog().Requests[0].API; api != fakeprovider.Messages {
		t.Errorf("the primary was called with API %s, expected %s", api, fakeprovider.Messages)
	}
	f.kubectl("wait", "llmrp", policyName, "--for=jsonpath={.status.pods.withTraffic}=1", "--timeout", waitTimeout.String())

	f.primary.startOutage()
	checkServed(t, f, agent, f.backup, "degraded")
	f.primary.endOutage()
	poller.WaitUntil(t, "the primary serves again", func() error { return f.sendRequest(agent, nonStreaming).checkServedBy(f.primary) })

	load := f.startTraffic()
	output, err := f.runPlugin("drill", policyName, "--provider", "anthropic", "--for", "20s")
	t.Log("\n" + output)
	check.NoError(t, err)
	check.NoError(t, check.Contains(output, "Served: no call failed", "openai/gpt-5.4-mini"))
	f.waitForStatus("the calls", "Problem", "1 with traffic", "openai/gpt-5.4-mini", " 0 failed")
	load.stop()
	if len(load.failures) > 0 {
		t.Errorf("%d of %d calls failed during the drill: %v", len(load.failures), load.calls.Load(), load.failures)
	}

	f.kubectl("annotate", "deployment", "agent", v1alpha1.PolicyAnnotation+"-")
	f.kubectl("delete", "llmrp", policyName)
	f.waitForRollout()
	if sidecars := f.kubectl("get", "pod", f.getAgentName(), "--output", "jsonpath={.spec.initContainers[*].name}"); sidecars != "" {
		t.Errorf("init containers = %q after the annotation was removed, expected none", sidecars)
	}
}
