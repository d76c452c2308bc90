package scenarios_test

import (
	"testing"

	fake "github.com/llm-resilience/operator/test/fakeprovider"
	"github.com/llm-resilience/operator/test/sidecartest"
)

func TestErrorClass_DecidesRetryFallbackAndBreaker(t *testing.T) {
	for name, test := range map[string]struct {
		step                   fake.Step
		class, kind            string
		toA, toB               int
		counts, usesLastResort bool
	}{
		"rate limit":       {fake.Step{Error: fake.RateLimit}, "RateLimit", "transient", 3, 1, true, true},
		"limit with delay": {newRetryAfterStep(1), "RateLimit", "transient", 3, 1, false, true},
		"overload":         {down, "Overloaded", "transient", 3, 1, true, true},
		"server error":     {fake.Step{Status: 500}, "ServerError", "transient", 3, 1, true, true},
		"HTML 502":         {fake.Step{Fault: fake.HTML}, "ServerError", "transient", 3, 1, true, true},
		"unknown 5xx":      {fake.Step{Fault: fake.HTML, Status: 555}, "ServerError", "transient", 3, 1, true, true},
		"reset":            {fake.Step{Fault: fake.Reset}, "Network", "transient", 3, 1, true, true},
		"truncated":        {fake.Step{Fault: fake.Truncate}, "Malformed", "transient", 3, 1, true, true},
		"silence":          {silent, "Timeout", "transient", 1, 1, true, true},
		"bad key":          {fake.Step{Error: fake.Auth}, "Auth", "permanent", 1, 1, true, true},
		"spent quota":      {fake.Step{Error: fake.Quota}, "Quota", "permanent", 1, 1, true, true},
		"unknown model":    {fake.Step{Error: fake.ModelNotFound}, "ModelNotFound", "permanent", 1, 1, true, true},
		"context window":   {fake.Step{Error: fake.ContextWindow}, "ContextWindow", "permanent", 1, 1, false, false},
		"too large":        {fake.Step{Error: fake.TooLarge}, "TooLarge", "permanent", 1, 1, false, false},
		"ordinary 400":     {fake.Step{Error: fake.InvalidRequest}, "InvalidRequest", "permanent", 1, 0, false, false},
		"unknown 4xx":      {fake.Step{Fault: fake.HTML, Status: 418}, "InvalidRequest", "permanent", 1, 0, false, false},
		"echo of a limit":  {fake.Step{Status: 400, Message: `Invalid value: "why a 429 rate limit, or a timeout?"`}, "InvalidRequest", "permanent", 1, 0, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			forEachCall(t, func(f *fixture) {
				f.startSidecar(f.formatChain(staticOnly), "circuitBreaker: {failureThreshold: 1}", "timeouts: {completion: 5s, firstToken: 5s}")
				f.a.Always(test.step)
				f.b.Always(fake.Step{Error: fake.Quota})
				if !test.usesLastResort {
					f.b.Always(test.step)
				}
				r := f.sendRequest()
				f.expectRequests(test.toA, test.toB)
				f.expectContains(r.Errors(), "a="+test.class)
				f.expectMetric(float64(test.toA), "errors_total", "provider=a", "model="+f.sdk.Model, "class="+test.class, "kind="+test.kind)
				f.expectBreaker("a", map[bool]string{true: "open", false: "closed"}[test.counts])
				if test.usesLastResort {
					f.expectLastResort(r, "static", staticText)
				} else {
					f.expectRelayed(r, test.step)
				}
			})
		})
	}
}

func TestFallback_IsImmediateOnExhaustedQuota(t *testing.T) {
	forEachCall(t, func(f *fixture) {
		f.startSidecar(f.formatChain())
		f.a.Always(fake.Step{Error: fake.Quota})
		r := f.sendRequest()
		f.expectResponse(r, f.b)
		f.expectDuration(r, 0)
		f.expect(r.Attempts() == 2 && r.Errors() == "a=Quota", "%v", r)
	})
}

func TestFallback_OnLoadBalancerErrorPage(t *testing.T) {
	forEachCall(t, func(f *fixture) {
		f.startSidecar(f.formatChain())
		f.a.Always(fake.Step{Fault: fake.HTML})
		f.expectResponse(f.sendRequest(), f.b)
	})
}

func TestFallback_OnConnectionRefused(t *testing.T) {
	forEachCall(t, func(f *fixture) {
		f.network.RefuseConnections("a")
		f.startSidecar(f.formatChain())
		r := f.sendRequest()
		f.expectResponse(r, f.b)
		f.expectContains(r.Errors(), "a=Network")
	})
}

func TestErrorRules_ApplyFirstAndInOrder(t *testing.T) {
	forEachCall(t, func(f *fixture) {
		f.startSidecar(f.formatChain(), `errorRules:
			- {providers: [b], statusCodes: [400], class: Auth}
			- {providers: [a], statusCodes: [400], messageContains: warming up, class: Overloaded}
			- {messageContains: warming, class: Quota}
			- {statusCodes: [500], class: InvalidRequest}`)
		for class, step := range map[string]fake.Step{
			"Overloaded":     {Status: 400, Message: "the model is warming up"},
			"Quota":          {Status: 422, Message: "the model is warming up"},
			"InvalidRequest": {Status: 500},
			"ContextWindow":  {Error: fake.ContextWindow},
		} {
			f.a.Next(step)
			r := f.sendRequest()
			f.expect(r.Errors() == "a="+class, "%v: expected %s; got %v", step, class, r)
			f.expect((r.Err != nil) == (class == "InvalidRequest"), "%v: %v", step, r)
		}
	})
}

func TestFallbackOn_AddsAndDropsClasses(t *testing.T) {
	for _, sdk := range []sidecartest.SDK{sidecartest.Chat, sidecartest.Responses, sidecartest.Messages, sidecartest.Azure} {
		runScenario(t, sdk, false, func(f *fixture) {
			f.startSidecar(f.formatChain("fallbackOn: {add: [ContentPolicy], drop: [Auth, Overloaded]}", staticOnly))
			f.a.Always(fake.Step{Error: fake.ContentPolicy})
			f.expectResponse(f.sendRequest(), f.b)
			for _, step := range []fake.Step{{Error: fake.Auth}, down} {
				f.a.Always(step)
				f.expectRelayed(f.sendDistinct(), step)
			}
			f.expectRequests(1+1+3, 1)
		})
	}
}

func TestFallback_InvalidRequestTriesNextTargetAndIsReported(t *testing.T) {
	forEachCall(t, func(f *fixture) {
		f.startSidecar(f.formatChainOf([]string{"{provider: a}", f.formatTarget("b", "picky"), f.formatTarget("b", f.getFallbackModel())}))
		f.a.Always(down)
		f.b.Load(fake.Script{Model: "picky", Default: fake.Step{Error: fake.InvalidRequest}})
		f.expectResponse(f.sendRequest(), f.b)

		f.b.Always(fake.Step{Error: fake.InvalidRequest})
		r := f.sendRequest()
		f.expectRelayed(r, down)
		f.expectContains(r.Errors(), "a=Overloaded", "b=InvalidRequest")
	})
}

func TestAllTargetsFail_RelaysFirstErrorUnchanged(t *testing.T) {
	forEachCall(t, func(f *fixture) {
		const body = "{ \"error\" : {\"message\": \"caf\\u00e9 is closed\", \"code\": 503} }\n"
		f.startSidecar(f.formatChain())
		f.a.Always(fake.Step{Status: 503, Raw: &fake.Raw{ContentType: "application/json", Body: body}, Headers: map[string]string{"X-Vendor": "a"}})
		f.b.Always(fake.Step{Error: fake.Auth})
		r := f.sendRequest()
		f.expect(r.Status == 503 && r.Body == body && r.Outcome() == "failed" && r.Attempts() == 4 && r.Target() != "", "%v\n%s", r, r.Body)
		f.expect(r.Header.Get("X-Should-Retry") == "" && r.Header.Get("X-Vendor") == "a", "headers: %v", r.Header)
		f.expectContains(r.Errors(), "b=Auth")
	})
}

func TestAllTargetsFail_LocalErrorHasCallersFormat(t *testing.T) {
	forEachCall(t, func(f *fixture) {
		f.startSidecar(f.formatChain(), noRetries, "timeouts: {completion: 1s, firstToken: 1s}", "circuitBreaker: {failureThreshold: 2, recoveryTime: 40s}")
		for _, test := range []struct {
			step   fake.Step
			status int
			class  string
		}{{silent, 504, "Timeout"}, {fake.Step{Fault: fake.Reset}, 502, "Network"}, {healthy, 503, "BreakerOpen"}} {
			f.a.Always(test.step)
			f.b.Always(test.step)
			r := f.sendDistinct()
			f.expect(r.Err != nil, "the SDK raised nothing: %v", r)
			f.expectLocalError(r, test.status, "a="+test.class, "b="+test.class)
		}
		f.expect(f.sendRequest().Header.Get("Retry-After") == "40", "expected Retry-After to name the end of the breaker's recovery time")
	})
}
