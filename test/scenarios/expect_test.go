package scenarios_test

import (
	"slices"
	"strings"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	fake "github.com/llm-resilience/operator/test/fakeprovider"
	"github.com/llm-resilience/operator/test/sidecartest"
)

// terminators are what tells a caller of each API that a stream is complete.
var terminators = map[fake.API][]string{
	fake.Chat:      {"[DONE]", `"finish_reason":"`},
	fake.Responses: {"response.completed", "response.incomplete"},
	fake.Messages:  {"message_stop", `"stop_reason":"`},
	fake.Gemini:    {"finishReason"},
}

func (f *fixture) expect(ok bool, format string, args ...any) {
	f.Helper()
	if !ok {
		f.Errorf(format, args...)
	}
}

// expectResponse expects one provider's complete response, once, marked as that provider's.
func (f *fixture) expectResponse(r callResult, from sidecartest.Upstream) {
	f.Helper()
	outcome := "degraded"
	if from.Name() == "a" {
		outcome = "success"
	}
	f.expectText(r, from.Text())
	f.expect(r.Outcome() == outcome && r.Target() == from.Name()+"/"+r.Model, "expected outcome %s from %s/%s; got %v", outcome, from.Name(), r.Model, r)
}

func (f *fixture) expectText(r callResult, text string) {
	f.Helper()
	f.expect(r.Err == nil && r.ConnectionErr == nil && r.Text == text && r.Stop != "", "expected all of %.80q; got %v, stop %q", text, r, r.Stop)
}

func (f *fixture) expectLastResort(r callResult, target, text string) {
	f.Helper()
	f.expectText(r, text)
	f.expect(r.Outcome() == "degraded" && r.Target() == target, "expected it marked as %s; got %v", target, r)
}

// expectRelayed expects the error with which A, called directly, would have failed.
func (f *fixture) expectRelayed(r callResult, step fake.Step) {
	f.Helper()
	direct, _ := f.sendDirect(step)
	same := gjson.Get(r.Body, "error").Raw == gjson.Get(direct.Body, "error").Raw
	f.expect(r.Err != nil && r.Status == direct.Status && same && r.Outcome() == "failed", "expected %d %s; got %v", direct.Status, direct.Body, r)
}

// expectLocalError expects an error that the sidecar wrote, in the format of the caller's API.
func (f *fixture) expectLocalError(r callResult, status int, substrings ...string) {
	f.Helper()
	f.expect(r.Status == status && r.Outcome() == "failed", "expected a failure with status %d; got %v", status, r)
	body := gjson.Parse(r.Body)
	shaped := map[fake.API]bool{
		fake.Messages: body.Get("type").Str == "error" && body.Get("error.type").Str != "",
		fake.Gemini:   int(body.Get("error.code").Num) == status && body.Get("error.status").Str != "",
	}
	if ok, own := shaped[f.sdk.API]; own && !ok || !own && body.Get("error.type").Str == "" {
		f.Errorf("not an error of %s: %s", f.sdk.API, r.Body)
	}
	f.expectContains(body.Get("error.message").Str, substrings...)
}

// expectErrorFrame expects a stream that began well to end in an error that the SDK raises.
func (f *fixture) expectErrorFrame(r callResult) {
	f.Helper()
	f.expect(r.Status == 200 && r.Err != nil && r.ConnectionErr == nil && strings.Contains(r.Body, `"error"`),
		"expected an error frame and a clean end; got %v, connection error %v, ending %q", r, r.ConnectionErr, r.Body[max(0, len(r.Body)-300):])
	f.expectAbsent("the stream", r.Body, terminators[f.sdk.API]...)
}

func (f *fixture) expectRequests(toA, toB int) {
	f.Helper()
	f.expect(f.a.Count() == toA && f.b.Count() == toB, "A and B got %d and %d requests, expected %d and %d", f.a.Count(), f.b.Count(), toA, toB)
}

func (f *fixture) expectBetween(description string, got, minimum, maximum time.Duration) {
	f.Helper()
	f.expect(minimum <= got && got <= maximum, "%s: %v, expected %v to %v", description, got, minimum, maximum)
}

func (f *fixture) expectDuration(r callResult, duration time.Duration) {
	f.Helper()
	f.expectBetween("the call took", r.Duration, duration, duration+10*time.Millisecond)
}

func (f *fixture) expectContains(text string, parts ...string) {
	f.Helper()
	for _, part := range parts {
		f.expect(strings.Contains(text, part), "expected %q in %.2000q", part, text)
	}
}

func (f *fixture) expectAbsent(where, text string, parts ...string) {
	f.Helper()
	for _, part := range parts {
		f.expect(!strings.Contains(text, part), "%q is in %s: %.2000s", part, where, text)
	}
}

func (f *fixture) expectMetric(expected float64, name string, labels ...string) {
	f.Helper()
	synctest.Wait()
	got := f.sidecar.SumMetric(name, labels...)
	f.expect(got == expected, "%s%v is %v, expected %v", name, labels, got, expected)
}

func (f *fixture) expectBreaker(provider, state string) {
	f.Helper()
	synctest.Wait()
	got := "closed"
	for _, breaker := range f.sidecar.FetchStatus().Breakers {
		if breaker.Provider == provider && breaker.State != "closed" {
			got = breaker.State
		}
	}
	f.expect(got == state, "the breaker of %s is %s, expected %s", provider, got, state)
}

// expectNoLeaks expects every upstream request ended, and every buffer released.
func (f *fixture) expectNoLeaks() {
	f.Helper()
	synctest.Wait()
	open := slices.ContainsFunc(append(f.a.Requests(), f.b.Requests()...), func(r fake.Request) bool { return r.Ended.IsZero() })
	f.expect(!open, "an upstream request is still open")
	f.expect(f.sidecar.BufferedBytes() == 0, "%d bytes are still buffered", f.sidecar.BufferedBytes())
}

// getRetryDelays returns the times between a provider's requests.
func getRetryDelays(provider sidecartest.Upstream) []time.Duration {
	var gaps []time.Duration
	for requests := provider.Requests(); len(requests) > 1; requests = requests[1:] {
		gaps = append(gaps, requests[1].Time.Sub(requests[0].Time))
	}
	return gaps
}

// expectRetryDelays expects each retry delay to be its minimum, plus at most the default jitter.
func (f *fixture) expectRetryDelays(minimum ...time.Duration) {
	f.Helper()
	got := getRetryDelays(f.a)
	if len(got) != len(minimum) {
		f.Fatalf("A's requests are %v apart, expected %v", got, minimum)
	}
	for i, delay := range got {
		f.expectBetween("a retry delay", delay, minimum[i], minimum[i]*3/2)
	}
}
