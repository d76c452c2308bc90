package scenarios_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	fake "github.com/llm-resilience/operator/test/fakeprovider"
)

const relayContextWindow = "relayContextWindowError: true"

// contextWindowMessages are each API's wording for 9000 tokens in a window of 8192.
var contextWindowMessages = map[fake.API]string{
	fake.Chat:      "This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens.",
	fake.Responses: "This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens.",
	fake.Messages:  "prompt is too long: 9000 tokens > 8192 maximum",
	fake.Gemini:    "The input token count (9000) exceeds the maximum number of tokens allowed (8192).",
}

// expectContextWindowError expects B's error in the form that the caller's agents recognize, and returns its message.
func (f *fixture) expectContextWindowError(r callResult) string {
	f.Helper()
	status, object := 400, gjson.Get(r.Body, "error")
	if f.sdk.API == fake.Responses && f.stream {
		_, event, _ := strings.Cut(r.Body, "event: response.failed\ndata: ")
		status, object = 200, gjson.Get(event, "response.error")
	}
	f.expect(r.Err != nil && r.Status == status && r.Outcome() == "failed" && strings.HasPrefix(r.Target(), "b/"), "expected B's error with status %d; got %v", status, r)
	isOpenAI := f.sdk.API == fake.Chat || f.sdk.API == fake.Responses
	f.expect(!isOpenAI || object.Get("code").Str == "context_length_exceeded", "the error lacks its code: %s", r.Body)
	f.expectNoLeaks()
	return object.Get("message").Str
}

func TestRelayContextWindowError_UsesCallersWording(t *testing.T) {
	forEachVendorPair(t, func(f *vendorFixture) {
		f.targetOfB, f.chainFields = relayContextWindow, staticOnly
		f.startAll()
		f.a.Always(down)
		// SGLang's wording, which is no caller's, under a status that is no caller's either.
		f.b.Always(fake.Step{Error: fake.ContextWindow, Status: 422, Message: "The input (9000 tokens) is longer than the model's context length (8192 tokens)."})
		message := f.expectContextWindowError(f.sendRequest())
		f.expect(message == contextWindowMessages[f.sdk.API], "got the message %q", message)
	})
}

func TestRelayContextWindowError_WorksWithoutTokenCounts(t *testing.T) {
	forEachCall(t, func(f *fixture) {
		f.startSidecar(f.formatChainOf([]string{"{provider: a}", f.formatTarget("b", f.getFallbackModel(), relayContextWindow)}))
		f.a.Always(down)
		f.b.Always(fake.Step{Error: fake.ContextWindow, Fault: fake.ErrorEvent, Message: "Please reduce the length of the messages."})
		phrase := map[fake.API]string{
			fake.Chat: "exceeds the context window", fake.Responses: "exceeds the context window",
			fake.Messages: "prompt is too long", fake.Gemini: "exceeds the maximum number of tokens allowed",
		}[f.sdk.API]
		f.expectContains(f.expectContextWindowError(f.sendRequest()), phrase, "reduce the length")
	})
}

func TestRelayContextWindowError_YieldsToLaterResponse(t *testing.T) {
	forEachCall(t, func(f *fixture) {
		f.startSidecar(f.formatChainOf([]string{
			"{provider: a}", f.formatTarget("b", "small", relayContextWindow), f.formatTarget("b", f.getFallbackModel()),
		}), noRetries)
		f.a.Always(down)
		f.b.Next(fake.Step{Error: fake.ContextWindow})
		f.expectResponse(f.sendDistinct(), f.b)

		f.b.Load(fake.Script{Steps: []fake.Step{{Error: fake.ContextWindow}}, Default: down})
		f.expectContextWindowError(f.sendDistinct())
	})
}

func TestRelayContextWindowError_AppliesOnlyToItsClassAndTarget(t *testing.T) {
	forEachCall(t, func(f *fixture) {
		f.startSidecar(f.formatChainOf([]string{
			"{provider: a}", f.formatTarget("b", "small"), f.formatTarget("b", f.getFallbackModel(), relayContextWindow),
		}), noRetries)
		f.a.Always(down)
		f.b.Next(fake.Step{Error: fake.ContextWindow}, fake.Step{Error: fake.TooLarge})
		f.expectRelayed(f.sendRequest(), down)
		f.expectRequests(1, 2)
	})
}
