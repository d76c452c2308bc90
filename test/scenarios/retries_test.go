package scenarios_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	fake "github.com/llm-resilience/operator/test/fakeprovider"
	"github.com/llm-resilience/operator/test/sidecartest"
)

func newRetryAfterStep(delay float64) fake.Step {
	return fake.Step{Error: fake.RateLimit, RetryAfter: fake.Seconds(delay)}
}

func TestRetry_DelayDoublesUpToMaxDelay(t *testing.T) {
	forEachCall(t, func(f *fixture) {
		f.startSidecar(f.formatSingleProvider(), "retry: {maxAttempts: 6, baseDelay: 500ms, maxDelay: 3s, jitterPercent: 0}")
		f.a.Always(down)
		r := f.sendRequest()
		expected := []time.Duration{toDuration(0.5), toDuration(1), toDuration(2), toDuration(3), toDuration(3)}
		f.expect(slices.Equal(getRetryDelays(f.a), expected) && r.Attempts() == 6, "delays %v, expected %v; %v", getRetryDelays(f.a), expected, r)
		f.expectDuration(r, toDuration(9.5))
	})
}

func TestRetry_JitterOnlyIncreasesDelay(t *testing.T) {
	runScenario(t, sidecartest.Chat, false, func(f *fixture) {
		f.startSidecar(f.formatSingleProvider())
		var duration []time.Duration
		for range 100 {
			f.a.Next(down)
			duration = append(duration, f.sendRequest().Duration)
		}
		f.expectBetween("the shortest delay", slices.Min(duration), toDuration(1), toDuration(1.15))
		f.expectBetween("the longest delay", slices.Max(duration), toDuration(1.35), toDuration(1.5))
	})
}

func TestRetryAfter_AppliesToEachRetry(t *testing.T) {
	forEachCall(t, func(f *fixture) {
		f.startSidecar(f.formatChain(), "retry: {maxAttempts: 4, baseDelay: 10ms}")
		f.a.Next(newRetryAfterStep(1), newRetryAfterStep(3), newRetryAfterStep(1))
		f.expectResponse(f.sendRequest(), f.a)
		f.expectRetryDelays(time.Second, 3*time.Second, time.Second)
	})
}

func TestRetryAfter_IsReadInEveryForm(t *testing.T) {
	// A fake clock starts at midnight on this day.
	const inSevenSeconds = "Sat, 01 Jan 2000 00:00:07 GMT"
	for name, step := range map[string]fake.Step{
		"milliseconds": {Error: fake.RateLimit, Headers: map[string]string{"Retry-After-Ms": "7000", "Retry-After": "20"}},
		"date":         {Error: fake.Overloaded, Headers: map[string]string{"Retry-After": inSevenSeconds}},
		"message":      {Error: fake.RateLimit, Message: "Rate limit reached. Please try again in 7s."},
		"event":        {Error: fake.RateLimit, Message: "Rate limit reached. Please try again in 7s.", Fault: fake.ErrorEvent},
	} {
		t.Run(name, func(t *testing.T) {
			for _, sdk := range []sidecartest.SDK{sidecartest.Chat, sidecartest.Responses} {
				runScenario(t, sdk, true, func(f *fixture) {
					f.startSidecar(f.formatSingleProvider())
					f.a.Next(step)
					f.expectResponse(f.sendRequest(), f.a)
					f.expectRetryDelays(7 * time.Second)
				})
			}
		})
	}
}

func TestRetryAfter_IsIgnoredOnSuccess(t *testing.T) {
	forEachCall(t, func(f *fixture) {
		f.startSidecar(f.formatChain())
		f.a.Next(fake.Step{Headers: map[string]string{"Retry-After": "30"}})
		f.sendRequest()
		f.expectResponse(f.sendRequest(), f.a)
	})
}

func TestRetryAfter_AboveLimitFailsOverImmediately(t *testing.T) {
	for name, limit := range map[string]string{"maxDelay": "retry: {maxDelay: 10s}", "total": "timeouts: {total: 10s}"} {
		t.Run(name, func(t *testing.T) {
			forEachCall(t, func(f *fixture) {
				f.startSidecar(f.formatChain(), limit)
				f.a.Next(newRetryAfterStep(11))
				r := f.sendRequest()
				f.expectResponse(r, f.b)
				f.expectDuration(r, 0)
			})
		})
	}
}

func TestRetryAfter_AboveLimitIsRelayedWithoutFallback(t *testing.T) {
	forEachCall(t, func(f *fixture) {
		f.startSidecar(f.formatSingleProvider())
		f.a.Next(newRetryAfterStep(60))
		r := f.sendRequest()
		f.expectRelayed(r, newRetryAfterStep(60))
		f.expectDuration(r, 0)
		f.expect(f.sdk.API == fake.Gemini || r.Header.Get("Retry-After") == "60", "Retry-After: %q", r.Header.Get("Retry-After"))
		f.expect(r.Header.Get("X-Should-Retry") == "", "the SDK is told not to retry, though the sidecar has not")

		r = f.sendRequest()
		f.expectResponse(r, f.a)
		f.expectDuration(r, 0)
	})
}

func TestRetryAfter_LongerOfConcurrentDelaysApplies(t *testing.T) {
	forEachCall(t, func(f *fixture) {
		f.startSidecar(f.formatChain(), noRetries)
		long, short := newRetryAfterStep(60), newRetryAfterStep(1)
		long.Delay, short.Delay = fake.Seconds(1), fake.Seconds(2)
		f.a.Next(long, short)
		f.sendAtInterval(2, 0)

		time.Sleep(55 * time.Second)
		r := f.sendRequest()
		f.expectResponse(r, f.b)
		f.expectDuration(r, 0)
		f.expectRequests(2, 3)

		time.Sleep(5 * time.Second)
		f.expectResponse(f.sendRequest(), f.a)
	})
}

func TestRetryAfter_CooldownLastsAtMostRecoveryTime(t *testing.T) {
	forEachCall(t, func(f *fixture) {
		f.startSidecar(f.formatChain(), "circuitBreaker: {recoveryTime: 20s}")
		f.a.Next(newRetryAfterStep(86400))
		f.sendRequest()
		time.Sleep(19 * time.Second)
		f.expectResponse(f.sendRequest(), f.b)
		time.Sleep(2 * time.Second)
		f.expectResponse(f.sendRequest(), f.a)
	})
}

func TestRetry_ShortOutageFailsNoMoreCallsThanWithoutSidecar(t *testing.T) {
	forEachCall(t, func(f *fixture) {
		failures := func(client sidecartest.Client) (failed int) {
			f.client, f.client.Retries = client, true
			time.AfterFunc(2*time.Second, func() { f.a.Always(down) })
			time.AfterFunc(7*time.Second, func() { f.a.Always(healthy) })
			for _, r := range f.sendAtInterval(150, 100*time.Millisecond) {
				if r.Err != nil {
					failed++
				}
			}
			return failed
		}
		f.startSidecar(f.formatSingleProvider())
		with, bare := failures(f.client), failures(f.network.Client(f.sdk, f.a.URL))
		f.expect(with <= bare && bare > 0, "%d calls failed with the sidecar, and %d without", with, bare)
	})
}

func TestRetry_LargeRequestHasSameBytes(t *testing.T) {
	forEachNonStreaming(t, func(f *fixture) {
		f.startSidecar(f.formatSingleProvider())
		f.a.Next(down)
		r := f.sendPrompt(prompt{Text: strings.Repeat("0123456789", 500_000)})
		f.expectResponse(r, f.a)
		f.expectRequests(2, 0)
		for _, request := range f.a.Requests() {
			f.expect(request.Body == r.Sent, "A got %d bytes that differ from the %d sent", len(request.Body), len(r.Sent))
		}
		f.expectNoLeaks()
	})
}

func TestRetry_ObeysShouldRetryHeader(t *testing.T) {
	forEachCall(t, func(f *fixture) {
		f.startSidecar(f.formatChain())
		f.a.Always(fake.Step{Status: 500, Headers: map[string]string{"X-Should-Retry": "false"}})
		f.expectResponse(f.sendRequest(), f.b)
		f.expectRequests(1, 1)
	})
}
