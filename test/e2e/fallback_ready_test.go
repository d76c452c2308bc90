//go:build e2e

package e2e

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/llm-resilience/operator/api/v1alpha1"
	"github.com/llm-resilience/operator/test/check"
)

func TestFallbackReady_WarnsOfHostedToolUntilFixed(t *testing.T) {
	t.Parallel()
	const withHostedTool, fix = "search", "mayDrop: [HostedTools]"
	f := newFixture(t)
	f.setBackupKey(backupKey)
	// A compatible server has none of OpenAI's hosted tools.
	manifest := strings.Replace(f.formatPolicy(), "      type: OpenAI\n", "      type: OpenAICompatible\n", 1)
	check.NoError(t, f.apply(manifest))
	f.waitForCondition(v1alpha1.ConditionFallbackReady, metav1.ConditionUnknown, "Too few calls")
	f.create(withPolicyAnnotation(newDeployment(1, newAgentPod())))
	f.waitForRollout()
	agent := f.getAgentName()

	for range 10 {
		check.NoError(t, f.sendRequest(agent, withHostedTool).checkServedBy(f.primary))
	}
	f.waitForCondition(v1alpha1.ConditionFallbackReady, metav1.ConditionFalse, "100%", "backup/gpt-5.4-mini", "web_search_options", fix)
	f.waitForStatus("the warning", "Problem", "FallbackReady is False", "could (0%)", "web_search_options")
	check.NoError(t, check.Equal(f.backup.fetchLog().Count, 0))

	check.NoError(t, f.apply(strings.Replace(manifest, "model: gpt-5.4-mini", "model: gpt-5.4-mini, "+fix, 1)))
	f.waitForCondition(v1alpha1.ConditionPropagated, metav1.ConditionTrue)
	check.NoError(t, f.sendRequest(agent, withHostedTool).checkServedBy(f.primary))
	f.kubectl("wait", "llmrp", policyName, "--for", "condition=FallbackReady", "--timeout", waitTimeout.String())

	f.primary.startOutage()
	result := f.sendRequest(agent, withHostedTool)
	check.NoError(t, result.checkServedBy(f.backup))
	check.NoError(t, check.Equal(result.getHeader("Dropped"), "web_search"))
}
