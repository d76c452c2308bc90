package operator_test

import (
	"testing"

	"github.com/llm-resilience/operator/internal/sidecar/status"
	"github.com/llm-resilience/operator/test/check"
)

func TestFallbackReady_AggregatesPodsOfCurrentRevision(t *testing.T) {
	f := newFixture(t)
	formatSpec := func(fields string) string {
		return "{providers: [{name: openai, type: OpenAI}], fallbackChains: [{name: main, targets: [{provider: openai}, {provider: openai, " + fields + "}]}]}"
	}
	reportBlocked := func(sidecar *scriptedSidecar, blockedCalls int) {
		cause := status.Cause{Chain: "main", Provider: "openai", Model: "mini", Kind: status.CauseHostedTool, Field: "tools[].type"}
		sidecar.updateReport(func(r *status.Report) {
			r.Fallback = &status.Fallback{CheckedCalls: 100, BlockedCalls: blockedCalls, Causes: []status.CauseCount{{Cause: cause, BlockedCalls: blockedCalls}}}
		})
	}
	f.apply(formatPolicy(formatSpec("model: mini")))
	first, second := f.runPod("first"), f.runPod("second")
	f.waitForCondition("FallbackReady=Unknown/TooFewCalls", "too old")
	reportBlocked(first, 20)
	f.waitForCondition("FallbackReady=True/CallsCanFallBack")
	reportBlocked(second, 100)
	f.waitForCondition("FallbackReady=False/CallsCannotFallBack", "60%", "openai/mini", "tools[].type")
	f.waitForEvent("Warning", "CallsCannotFallBack")

	first.waitForPolls(5)
	writeCount := len(f.listWrites("llmresiliencepolicies", "events"))
	for _, blockedCalls := range []int{0, 40, 5, 35} {
		reportBlocked(first, blockedCalls)
		first.waitForPolls(3)
	}
	check.NoError(t, check.Equal(len(f.listWrites("llmresiliencepolicies", "events")), writeCount))

	f.apply(formatPolicy(formatSpec("model: mini, mayDrop: [HostedTools]")))
	f.waitForCondition("FallbackReady=Unknown/TooFewCalls")
	reportBlocked(first, 0)
	first.loadRevision()
	f.waitForCondition("FallbackReady=True/CallsCanFallBack")
}
