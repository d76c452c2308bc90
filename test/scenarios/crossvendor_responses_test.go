package scenarios_test

import (
	"strings"
	"testing"
	"time"

	fake "github.com/llm-resilience/operator/test/fakeprovider"

	"github.com/llm-resilience/operator/test/sidecartest"
)

func TestTranslatedStopReason_KeepsItsMeaning(t *testing.T) {
	for _, test := range []struct {
		vendor           vendor
		reason, expected string
	}{
		{gemini, "ESCALATION", "refusal"}, {compatible, "content_filter: PROHIBITED_CONTENT", "refusal"},
		{gemini, "CONTINUATION", "max_tokens"}, {compatible, "from_the_future", "end_turn"}, {compatible, "function_call", "end_turn"},
	} {
		runVendorScenario(t, sidecartest.Messages, test.vendor, func(f *vendorFixture) {
			f.startAll()
			if r := f.sendToB(f.startConversation(prompt{}), fake.Step{StopReason: test.reason}); r.Stop != test.expected || f.b.Count() != 1 {
				f.Errorf("%s became %q after %d requests, expected %q after one", test.reason, r.Stop, f.b.Count(), test.expected)
			}
		})
	}
}

func TestTranslatedFailure_IsRetried(t *testing.T) {
	for v, reason := range map[vendor]string{gemini: "MALFORMED_FUNCTION_CALL", compatible: "abort", claude: "schema_enforcement_failed"} {
		runVendorScenario(t, sidecartest.Responses, v, func(f *vendorFixture) {
			f.settings, f.firstOfB = "streaming: {mode: Buffered}", []fake.Step{{Text: "Half", StopReason: reason}}
			f.startAll()
			if r := f.sendToB(f.startConversation(prompt{}), fake.Step{}); r.Text != f.b.Text() || f.b.Count() != 2 {
				f.Errorf("%d requests; %v", f.b.Count(), r)
			}
		})
	}
}

func TestForcedToolCall_ResponseWithoutItIsRetried(t *testing.T) {
	choices := map[fake.API]map[string]string{
		fake.Chat:      {"tool_choice": `{"type":"function","function":{"name":"weather"}}`},
		fake.Responses: {"tool_choice": `{"type":"function","name":"weather"}`},
		fake.Messages:  {"tool_choice": `{"type":"tool","name":"weather"}`},
		fake.Gemini:    {"toolConfig": `{"functionCallingConfig":{"mode":"ANY","allowedFunctionNames":["weather"]}}`},
	}
	forEachVendorPair(t, func(f *vendorFixture) {
		f.firstOfB = []fake.Step{{Text: "It rains."}, {ToolCalls: []fake.ToolCall{{Name: "another", Arguments: `{"a":1}`}}}}
		f.startAll()
		r := f.sendToB(f.startConversation(prompt{Tools: weatherTools, Set: choices[f.sdk.API]}), fake.Step{ToolCalls: newWeatherCalls("Rome")})
		if r.Text != "" || len(r.ToolCalls) != 1 || r.ToolCalls[0].Name != "weather" || !strings.Contains(r.Errors(), "b=Malformed") {
			f.Errorf("%v, with calls %v", r, r.ToolCalls)
		}
	})
}

func TestLive_DroppedReasoningDoesNotCommit(t *testing.T) {
	for _, sdk := range []sidecartest.SDK{sidecartest.Messages, sidecartest.Responses, sidecartest.Gemini} {
		runVendorScenario(t, sdk, compatible, func(f *vendorFixture) {
			f.firstOfB = []fake.Step{{Thinking: "Let me think.", Fault: fake.Cut, After: 2}}
			f.settings = "timeouts: {firstToken: 2s}"
			f.startAll()
			// Reasoning still counts as a first token.
			if r := f.sendToB(f.startConversation(prompt{}),
				fake.Step{Thinking: "One two three", Interval: fake.Seconds(1)}); r.Text != f.b.Text() || f.b.Count() != 2 {
				f.Errorf("%d requests; %v", f.b.Count(), r)
			}
		})
	}
}

func TestBuffered_MessageStartHasInputTokens(t *testing.T) {
	forEachVendor(t, sidecartest.Messages, func(f *vendorFixture) {
		f.settings = "streaming: {mode: Buffered}"
		f.startAll()
		r := f.sendToB(f.startConversation(prompt{Tools: weatherTools}),
			fake.Step{Text: "Looking.", ToolCalls: newWeatherCalls("Rome", "Oslo"), Usage: fake.Usage{Input: 321, Output: 5}})
		firstEvent, _, _ := strings.Cut(r.Body, "\n\n")
		if !strings.Contains(firstEvent, `"input_tokens":321`) || r.Text != "Looking." || len(r.ToolCalls) != 2 {
			f.Errorf("%v\n%s", r, r.Body)
		}
	})
}

func TestTranslatedStream_ReleasesRequestMemory(t *testing.T) {
	runVendorScenario(t, sidecartest.Chat, claude, func(f *vendorFixture) {
		if !f.stream {
			return
		}
		f.onlyB = true
		f.startAll()
		f.b.Always(fake.Step{Interval: fake.Seconds(10)})
		go func() {
			time.Sleep(5 * time.Second)
			if bufferedBytes := f.sidecar.BufferedBytes(); bufferedBytes == 0 || bufferedBytes > 16<<10 {
				f.Errorf("an open stream buffers %d bytes", bufferedBytes)
			}
		}()
		if r := f.startConversation(prompt{Text: strings.Repeat("x", 600_000)}).Send(f.Context()); r.Err != nil {
			f.Error(r)
		}
	})
}
