//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/llm-resilience/operator/api/v1alpha1"
	"github.com/llm-resilience/operator/test/check"
)

// Left alone, the kubelet refreshes a mount after a minute or more. A bound under that shows that
// the operator triggered the refresh, and leaves a margin for a loaded machine.
const propagationBound = 30 * time.Second

const backupModel = "/spec/fallbackChains/0/targets/1/model"

func TestAnnotatedAgent_SurvivesOutage(t *testing.T) {
	f := newFixture(t)
	f.create(newDeployment(1, withBaseURL(newAgentPod(), f.primary.url)))
	f.waitForRollout()
	f.checkOutageReachesUnprotectedPod()

	f.setBackupKey(backupKey)
	f.applyPolicy()
	f.kubectl("wait", "llmrp", policyName, "--for", "condition=Ready", "--timeout", waitTimeout.String())
	f.kubectl("annotate", "deployment", "agent", v1alpha1.PolicyAnnotation+"="+policyName)
	f.waitForRollout()
	agent := f.getAgentName()
	checkServed(t, f, agent, f.primary, "success")

	f.primary.startOutage()
	checkServed(t, f, agent, f.backup, "degraded")
	load := f.startTraffic()
	f.waitForCondition(v1alpha1.ConditionDegraded, metav1.ConditionTrue, "primary", "ServerError")

	for _, model := range []string{"gpt-5.6-luna", "gpt-5.6-terra", "gpt-5.6-sol"} {
		f.editPolicy(backupModel, model)
		if took := f.waitForTarget(agent, "backup/"+model); took > propagationBound {
			t.Errorf("the edit took %s to be enforced", took)
		}
		f.waitForCondition(v1alpha1.ConditionPropagated, metav1.ConditionTrue)
	}

	f.primary.endOutage()
	status := f.waitForCondition(v1alpha1.ConditionDegraded, metav1.ConditionFalse)
	if expected := (v1alpha1.PodCounts{Injected: 1, Current: 1, WithTraffic: 1}); status.Pods != expected {
		t.Errorf("pods are %+v, expected %+v", status.Pods, expected)
	}
	checkServed(t, f, agent, f.primary, "success")

	load.stop()
	check.NoError(t, errors.Join(load.failures...))
	f.checkNeverRestarted(agent)
}

// checkOutageReachesUnprotectedPod is the control case. It uses Anthropic's SDK, because OpenAI's
// rejects plain HTTP to an address other than loopback.
func (f *fixture) checkOutageReachesUnprotectedPod() {
	f.t.Helper()
	const name = "unprotected"
	pod := newAnthropicAgentPod()
	pod.Containers[0].Env = append(pod.Containers[0].Env, corev1.EnvVar{Name: "ANTHROPIC_BASE_URL", Value: f.primary.getAnthropicURL()})
	f.create(&corev1.Pod{Name: name, Spec: pod})
	f.kubectl("wait", "pod", name, "--for=condition=Ready", "--timeout", waitTimeout.String())
	check.NoError(f.t, f.sendRequest(name, nonStreaming).checkServedBy(f.primary))

	f.primary.startOutage()
	if got := f.sendRequest(name, nonStreaming); check.Contains(got.Error, "500") != nil {
		f.t.Fatalf("with no sidecar the outage should reach the agent, which got %+v", got)
	}
	f.primary.endOutage()
}

func checkServed(t *testing.T, f *fixture, agent string, by provider, outcome string) {
	t.Helper()
	for _, query := range []string{nonStreaming, streaming} {
		got := f.sendRequest(agent, query)
		check.NoError(t, got.checkServedBy(by))
		if got.getHeader("Outcome") != outcome {
			t.Errorf("the outcome is %q, expected %q", got.getHeader("Outcome"), outcome)
		}
	}
}

func (f *fixture) waitForTarget(agent, expected string) time.Duration {
	f.t.Helper()
	return poller.WaitUntil(f.t, "the edit is enforced", func() error {
		if got := f.sendRequest(agent, nonStreaming).getHeader("Target"); got != expected {
			return fmt.Errorf("%q responded, expected %q", got, expected)
		}
		return nil
	})
}
