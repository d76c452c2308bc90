package controllers

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/llm-resilience/operator/api/v1alpha1"
	"github.com/llm-resilience/operator/internal/sidecar/config"
	"github.com/llm-resilience/operator/internal/sidecar/status"
)

var hostedToolCause = status.Cause{
	Chain: "main", Provider: "backup", Model: "mini", Kind: status.CauseHostedTool, Reason: "cannot carry a tool that the provider runs", Field: "tools[].type",
}

func newFallbackState(checkedCalls, blockedCalls int, cause status.Cause) *observedState {
	state := newValidState(podSummary{counts: v1alpha1.PodCounts{Injected: 1, Current: 1}, fallbacks: []status.Fallback{*sanitizeFallback(&status.Fallback{
		CheckedCalls: checkedCalls, BlockedCalls: blockedCalls, Causes: []status.CauseCount{{Cause: cause, BlockedCalls: blockedCalls}},
	})}})
	state.config.Chains = []config.Chain{{Targets: make([]config.Target, 2)}}
	return state
}

// applyFallbackState updates the status of p, and returns its FallbackReady condition.
func applyFallbackState(p *v1alpha1.LLMResiliencePolicy, state *observedState) metav1.Condition {
	computeStatus(p, state, time.Now()).apply(&p.Status, 1)
	return *meta.FindStatusCondition(p.Status.Conditions, v1alpha1.ConditionFallbackReady)
}

func TestFallbackReady_HasHysteresisAndStableMessage(t *testing.T) {
	var p v1alpha1.LLMResiliencePolicy
	for index, step := range []struct {
		checkedCalls, blockedCalls int
		expectedStatus             metav1.ConditionStatus
		expectedShare              string
	}{
		{0, 0, statusUnknown, ""}, {4, 4, statusUnknown, ""}, {10, 4, statusTrue, ""}, {12, 7, statusTrue, ""}, {0, 0, statusTrue, ""},
		{100, 49, statusTrue, ""}, {100, 51, statusFalse, " 50%"}, {100, 35, statusFalse, " 50%"}, {100, 65, statusFalse, " 50%"},
		{100, 89, statusFalse, " 90%"}, {2, 0, statusFalse, " 90%"}, {100, 34, statusTrue, ""}, {5, 5, statusFalse, " 100%"},
	} {
		got := applyFallbackState(&p, newFallbackState(step.checkedCalls, step.blockedCalls, hostedToolCause))
		if got.Status != step.expectedStatus || !strings.Contains(got.Message, step.expectedShare) {
			t.Fatalf("step %d: got %s %q, expected %+v", index, got.Status, got.Message, step)
		}
	}
}

func TestFallbackReady_NamesTargetFieldAndFix(t *testing.T) {
	var p v1alpha1.LLMResiliencePolicy
	const expected = "Recent calls could not fall back in an outage: 90% of those checked. Target backup/mini in chain main " +
		"cannot carry a tool that the provider runs (tools[].type); set mayDrop: [HostedTools] on that target."
	for range 2 {
		if got := applyFallbackState(&p, newFallbackState(10, 9, hostedToolCause)).Message; got != expected {
			t.Errorf("got %q", got)
		}
	}
	otherCause := status.Cause{Kind: status.CauseCompaction, Field: "input[].compaction\x1b" + strings.Repeat("x", 5000)}
	if got := applyFallbackState(&p, newFallbackState(10, 9, otherCause)).Message; !strings.Contains(got, "compaction?x") || !strings.HasSuffix(got, "model_provider.") {
		t.Errorf("after the cause changed, got %q", got)
	}
}

func TestFallbackReady_IsUnknownWithoutData(t *testing.T) {
	for name, test := range map[string]struct {
		change   func(*observedState)
		expected string
	}{
		"NewRevision": {func(s *observedState) { s.revision = "newer" }, "Too few calls"},
		"NoPods":      {func(s *observedState) { s.pods = podSummary{} }, "Too few calls"},
		"OldSidecar":  {func(s *observedState) { s.revision, s.pods.fallbacks = "newer", nil }, "too old"},
		"NoFallback":  {func(s *observedState) { s.config.Chains = nil }, "No chain has a second target"},
		"InvalidSpec": {func(s *observedState) { s.config, s.revision = nil, "" }, "has not reached its ConfigMap"},
	} {
		var p v1alpha1.LLMResiliencePolicy
		applyFallbackState(&p, newFallbackState(10, 10, hostedToolCause))
		state := newFallbackState(0, 0, hostedToolCause)
		test.change(state)
		if got := applyFallbackState(&p, state); got.Status != statusUnknown || !strings.Contains(got.Message, test.expected) {
			t.Errorf("%s: got %s %q, expected Unknown with %q", name, got.Status, got.Message, test.expected)
		}
	}
}
