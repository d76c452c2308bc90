package scenarios_test

import (
	"slices"
	"strings"
	"testing"

	fake "github.com/llm-resilience/operator/test/fakeprovider"
	"github.com/llm-resilience/operator/test/sidecartest"
)

func TestToolLoop_FailsOverToOtherVendorAndBack(t *testing.T) {
	forEachVendorPair(t, func(f *vendorFixture) {
		f.startAll()
		agent := f.startConversation(prompt{System: "Be brief.", Text: "Where is it warm?", Tools: weatherTools})
		f.sendToA(agent, fake.Step{Thinking: "Start south.", Text: "First Rome.", ToolCalls: newWeatherCalls("Rome")})

		agent.AddToolResults("Rome has hail")
		step := fake.Step{
			Thinking: "Try two more.", Text: "Now the others.", ToolCalls: newWeatherCalls("Oslo", "Zürich"),
			Usage: fake.Usage{Input: 100, Cached: 60, Output: 30},
		}
		second := f.sendToB(agent, step)
		sameCall := func(got, expected fake.ToolCall) bool {
			return got.Name == expected.Name && got.Arguments == expected.Arguments
		}
		if second.Text != step.Text || !slices.EqualFunc(second.ToolCalls, step.ToolCalls, sameCall) {
			f.Errorf("the SDK builds %q and %v", second.Text, second.ToolCalls)
		}
		if second.Outcome() != "degraded" || second.Model != f.vendor.model || second.Usage != step.Usage || f.b.Last().API != f.vendor.api {
			f.Errorf("%v, from %s over %s, with usage %v", second, second.Model, f.b.Last().API, second.Usage)
		}
		f.expectInOrder(f.b.Last().Body, "Where is it warm?", "First ", "Rome has hail")
		f.expectInOrder(f.b.Last().Body, "Be brief.")
		f.expectInOrder(f.b.Last().Body, "The weather now.")

		agent.AddToolResults("Oslo has snow", "Zürich has sun")
		if third := f.sendToA(agent, fake.Step{Text: "Go to Zürich."}); third.Text != "Go to Zürich." {
			f.Error(third)
		}
		f.expectInOrder(f.a.Last().Body, "Rome has hail", "others.", "Oslo has snow", "has sun")
		if translated := f.vendor.api != f.sdk.API; translated && f.a.Last().Rejected+f.a.Requests()[f.a.Count()-2].Rejected != "" {
			f.Error("A rejected what the sidecar had returned to the app")
		}
	})
}

func TestToolLoop_StaysOnFallback(t *testing.T) {
	forEachVendorPair(t, func(f *vendorFixture) {
		f.startAll()
		agent := f.startConversation(prompt{Tools: weatherTools})
		for _, city := range []string{"Rome", "Oslo", "Bern"} {
			f.sendToB(agent, fake.Step{Thinking: "Next.", ToolCalls: newWeatherCalls(city)})
			agent.AddToolResults(city + " has rain")
		}
		f.expectInOrder(f.b.Last().Body, "Rome has rain", "Oslo has rain")
	})
}

func TestCache_StoresTranslatedResponseInCallersFormat(t *testing.T) {
	forEachVendorPair(t, func(f *vendorFixture) {
		f.chainFields = "lastResort: {cachedResponse: {maxAge: 1h}}"
		f.startAll()
		fresh := f.sendToB(f.startConversation(prompt{}), fake.Step{Text: "It rains."})
		f.b.Always(down)
		cached := f.startConversation(prompt{}).Send(f.Context())
		if cached.Err != nil || cached.Target() != "cache" || cached.Text != fresh.Text {
			f.Error(cached)
		}
	})
}

func TestStaticResponse_EndsToolLoopIfAllowed(t *testing.T) {
	for _, sdk := range sidecartest.SDKs {
		runVendorScenario(t, sdk, claude, func(f *vendorFixture) {
			f.chainFields = `lastResort: {duringToolUse: true, staticResponse: {text: "Try again soon."}}`
			f.startAll()
			agent := f.startConversation(prompt{Tools: weatherTools})
			f.sendToB(agent, fake.Step{ToolCalls: newWeatherCalls("Rome")})
			agent.AddToolResults("rain")
			f.b.Always(down)
			if r := agent.Send(f.Context()); r.Err != nil || r.Target() != "static" || r.Model != "static" || r.Text != "Try again soon." {
				f.Fatal(r)
			}
			agent.AddUserMessage("And now?")
			f.sendToA(agent, fake.Step{})
		})
	}
}

func TestTranslatedStream_FailureIsRaisedByCallersSDK(t *testing.T) {
	forEachVendorPair(t, func(f *vendorFixture) {
		f.startAll()
		f.a.Always(down)
		for _, fault := range []fake.Fault{fake.ErrorEvent, fake.Truncate} {
			f.b.Always(fake.Step{Text: "one two three four five", Fault: fault, After: 2})
			if r := f.startConversation(prompt{Tools: weatherTools}).Send(f.Context()); r.Err == nil || r.Stop != "" {
				f.Errorf("%s was accepted as a complete response: %v", fault, r)
			}
		}
	})
}

func TestTranslatedError_HasCallersFormat(t *testing.T) {
	forEachVendorPair(t, func(f *vendorFixture) {
		f.onlyB = true
		f.startAll()
		f.b.Always(fake.Step{Error: fake.InvalidRequest, Message: "The moon is wrong."})
		r := f.startConversation(prompt{Tools: weatherTools}).Send(f.Context())
		if r.Status != 400 || r.Err == nil || !strings.Contains(r.Body, "The moon is wrong.") {
			f.Errorf("%v: %s", r, r.Body)
		}
		marker := map[fake.API]string{fake.Messages: `"type":"error"`, fake.Gemini: `"INVALID_ARGUMENT"`}[f.sdk.API]
		f.expectInOrder(r.Body, marker)
	})
}

func TestGeneratedID_IsRejectedWithClearError(t *testing.T) {
	runVendorScenario(t, sidecartest.Responses, claude, func(f *vendorFixture) {
		f.startAll()
		id := f.sendToB(f.startConversation(prompt{}), fake.Step{}).ID
		f.a.Always(fake.Step{})
		for path, value := range map[string]string{
			"previous_response_id": `"` + id + `"`,
			"input.-1":             `{"type":"item_reference","id":"` + strings.Replace(id, "resp", "msg", 1) + `9"}`,
		} {
			r := f.startConversation(prompt{Set: map[string]string{path: value}}).Send(f.Context())
			if r.Status != 400 || !strings.Contains(r.Body, "fallback") {
				f.Errorf("%s: %v", path, r)
			}
		}
	})
}
