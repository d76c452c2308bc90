package scenarios_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/llm-resilience/operator/internal/sidecar/status"
	"github.com/llm-resilience/operator/internal/sidecar/telemetry"
	fake "github.com/llm-resilience/operator/test/fakeprovider"
	"github.com/llm-resilience/operator/test/sidecartest"
)

const (
	privateText    = "private-text-41c7"
	plainRequest   = `{"model":"gpt-5.5","input":"` + privateText + `"}`
	hostedRequest  = `{"model":"gpt-5.5","input":"` + privateText + `","tools":[{"type":"web_search"}]}`
	anthropicModel = "{provider: b, model: claude-sonnet-4-6}"
)

// formatAnthropicChain returns a policy in which fallbacks follow A, and B is Anthropic.
func (f *fixture) formatAnthropicChain(fallbacks ...string) string {
	return joinLines(noRetries, "providers: "+formatList(f.formatProvider("a"), formatObject("name: b", "type: Anthropic", `baseURL: "$b"`, formatAuth("b"))),
		formatMainChain(append([]string{"{provider: a}"}, fallbacks...)))
}

// sendAndCheck sends a Responses request callCount times, and waits for the background check of each.
func (f *fixture) sendAndCheck(callCount int, body string) {
	for range callCount {
		f.sendRaw(http.MethodPost, "/v1/responses", body)
		synctest.Wait()
	}
}

func (f *fixture) expectFallbackCounts(checkedCalls, blockedCalls int) []status.CauseCount {
	f.Helper()
	synctest.Wait()
	got := f.sidecar.FetchStatus().Fallback
	if got.CheckedCalls != checkedCalls || got.BlockedCalls != blockedCalls {
		f.Fatalf("got %+v, expected %d checked and %d blocked calls", got, checkedCalls, blockedCalls)
	}
	return got.Causes
}

func TestFallbackCheck_ReportsHealthyCallsUntilFixed(t *testing.T) {
	runScenario(t, sidecartest.Responses, false, func(f *fixture) {
		spec := f.formatAnthropicChain(anthropicModel)
		f.startSidecar(spec)
		f.sendAndCheck(1, plainRequest)
		f.sendAndCheck(3, hostedRequest)
		f.expectContains(f.expectFallbackCounts(4, 3)[0].Describe(),
			"b/claude-sonnet-4-6 in chain main cannot carry a tool that the provider runs (tools[].type); set mayDrop: [HostedTools]")
		f.expectMetric(3, "fallback_skips_total", "provider=b", "model=claude-sonnet-4-6", "field=tools[].type", "cause=HostedTool", "source=sample")
		f.expectMetric(1, "fallback_checks_total", "chain=main", "result=ready")
		f.expectMetric(3, "fallback_recent_calls", "result=blocked")
		f.expectAbsent("the reports", f.sidecar.Get("/status")+f.sidecar.Get("/metrics")+f.sidecar.Log(), privateText)
		f.expectRequests(4, 0)
		f.expectNoLeaks()

		f.sidecar.Reload(spec)
		f.expectFallbackCounts(4, 3)
		f.sidecar.Reload(f.formatAnthropicChain("{provider: b, model: claude-sonnet-4-6, mayDrop: [HostedTools]}"))
		f.sendAndCheck(2, hostedRequest)
		f.expectFallbackCounts(2, 0)
		time.Sleep(30 * time.Minute)
		f.expectFallbackCounts(0, 0)
	})
}

func TestFallbackCheck_ClassifiesStoredState(t *testing.T) {
	for members, expected := range map[string]status.CauseKind{
		`"input":[{"type":"compaction","encrypted_content":"x"}]`: status.CauseCompaction,
		`"input":[{"type":"item_reference","id":"msg_1"}]`:        status.CauseStoredState,
		`"input":"x","previous_response_id":"resp_1"`:             status.CauseStoredState,
		`"input":"x","new_member":1`:                              status.CauseUnsupported,
	} {
		runScenario(t, sidecartest.Responses, false, func(f *fixture) {
			f.startSidecar(f.formatAnthropicChain(anthropicModel))
			f.sendAndCheck(1, `{"model":"gpt-5.5",`+members+`}`)
			cause := f.expectFallbackCounts(1, 1)[0]
			f.expect(cause.Kind == expected && cause.Field != "", "%s gave %+v, expected the kind %s and a field", members, cause, expected)
		})
	}
}

func TestFallbackCheck_NeedsOnlyOneFallback(t *testing.T) {
	runScenario(t, sidecartest.Responses, false, func(f *fixture) {
		f.startSidecar(f.formatAnthropicChain("{provider: a, model: gpt-5.4-mini}", anthropicModel))
		f.sendAndCheck(1, hostedRequest)
		causes := f.expectFallbackCounts(1, 0)
		f.expect(len(causes) == 1 && causes[0].Provider == "b" && causes[0].Calls == 1 && causes[0].BlockedCalls == 0, "got %+v", causes)
	})
}

func TestFallbackCheck_IgnoresChainWithoutFallback(t *testing.T) {
	runScenario(t, sidecartest.Responses, false, func(f *fixture) {
		f.startSidecar(f.formatChainOf([]string{"{provider: a}"}, staticOnly))
		f.sendAndCheck(1, hostedRequest)
		f.expectFallbackCounts(0, 0)
	})
}

func TestFallbackCheck_CountsRealSkipsAndRejections(t *testing.T) {
	runScenario(t, sidecartest.Responses, false, func(f *fixture) {
		f.startSidecar(f.formatAnthropicChain(anthropicModel))
		f.a.Always(down)
		f.sendAndCheck(1, hostedRequest)
		f.b.Next(healthy, down, fake.Step{Error: fake.InvalidRequest, Message: "messages.0.content: " + privateText})
		f.sendAndCheck(3, plainRequest)
		f.expectFallbackCounts(4, 2)
		f.expectMetric(1, "fallback_skips_total", "source=call", "cause=HostedTool")
		f.expectMetric(1, "fallback_skips_total", "source=call", "cause=Rejected", "field=messages[].content")
		f.expectMetric(0, "fallback_checks_total", "source=sample")
		f.expectAbsent("the reports", f.sidecar.Get("/status")+f.sidecar.Get("/metrics"), privateText)
	})
}

func TestFallbackCheck_ResetsWhenKeyAppears(t *testing.T) {
	runScenario(t, sidecartest.Responses, false, func(f *fixture) {
		spec := f.formatAnthropicChain(anthropicModel)
		f.setup.Secrets = nil
		f.startSidecar(spec)
		f.sendAndCheck(1, plainRequest)
		f.expectContains(f.expectFallbackCounts(1, 1)[0].Describe(), "is unavailable")
		f.sidecar.WriteSecret("keys/b", keyOfB)
		f.sidecar.Reload(spec)
		f.sendAndCheck(1, plainRequest)
		f.expectFallbackCounts(1, 0)
	})
}

func TestFallbackCheck_BoundsFields(t *testing.T) {
	runScenario(t, sidecartest.Responses, false, func(f *fixture) {
		f.startSidecar(f.formatAnthropicChain(anthropicModel))
		for index := range 120 {
			f.sendAndCheck(1, fmt.Sprintf(`{"model":"gpt-5.5","input":"x","member_%d":1}`, index))
		}
		causeCount := len(f.expectFallbackCounts(100, 100))
		f.expect(causeCount == status.MaxFallbackCauses, "the report has %d causes", causeCount)
		f.expectMetric(120-telemetry.MaxFields, "fallback_skips_total", "field=other")
	})
}

func TestFallbackCheck_YieldsMemoryToCalls(t *testing.T) {
	runScenario(t, sidecartest.Responses, false, func(f *fixture) {
		f.setup.MemoryLimit = 16 << 20
		f.startSidecar(f.formatAnthropicChain(anthropicModel))
		f.sendAndCheck(1, strings.Replace(plainRequest, privateText, strings.Repeat("x", 2<<20), 1))
		f.expectMetric(1, "requests_total", "chain=main", "outcome=success")
		f.expectFallbackCounts(0, 0)
		f.sendAndCheck(1, plainRequest)
		f.expectFallbackCounts(1, 0)
	})
}
