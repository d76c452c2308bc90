package translate_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/test/fakeprovider"
	"github.com/llm-resilience/operator/test/sidecartest"
)

var sdks = map[protocol.API]sidecartest.SDK{
	chat: sidecartest.Chat, responses: sidecartest.Responses, messages: sidecartest.Messages, gemini: sidecartest.Gemini,
}

// decode returns what an API's official SDK makes of a response.
func decode(t *testing.T, api protocol.API, stream bool, response string) (reply sidecartest.CallResult) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		network := sidecartest.InMemory(t)
		provider := network.StartProvider(fakeprovider.Options{})
		raw := &fakeprovider.Raw{ContentType: "application/json", Body: response}
		if stream {
			raw.ContentType = "text/event-stream"
		}
		provider.Next(fakeprovider.Step{Raw: raw})
		reply = network.Client(sdks[api], provider.URL).SendPrompt(t.Context(), sidecartest.Prompt{Stream: stream})
	})
	if reply.Err != nil {
		t.Fatalf("the %s SDK fails: %v\n%.3000s", api, reply.Err, response)
	}
	return reply
}

// normalizeStopReason names a reply's stop reason in words that are the same for all APIs.
func normalizeStopReason(reply sidecartest.CallResult) string {
	switch reply.Stop {
	case "stop", "end_turn", "stop_sequence":
		return "done"
	case "tool_calls", "tool_use":
		return "called"
	case "STOP", "completed", "complete":
		if len(reply.ToolCalls) > 0 {
			return "called"
		}
		return "done"
	case "length", "max_tokens", "MAX_TOKENS":
		return "length"
	case "content_filter", "refusal", "SAFETY":
		return "filtered"
	case "incomplete":
		if strings.Contains(reply.Body, `"content_filter"`) {
			return "filtered"
		}
		return "length"
	default:
		return reply.Stop
	}
}

func equalToolCalls(got, expected []fakeprovider.ToolCall) bool {
	return slices.EqualFunc(got, expected, func(got, expected fakeprovider.ToolCall) bool {
		return got.ID != "" && got.Name == expected.Name && equalJSON(got.Arguments, expected.Arguments)
	})
}

// checkSameResponse compares what two SDKs made of a response and of its translation.
func checkSameResponse(t *testing.T, got, expected sidecartest.CallResult) {
	t.Helper()
	// The harness reads no reasoning tokens from Messages.
	if got.Usage.Reasoning == 0 || expected.Usage.Reasoning == 0 {
		got.Usage.Reasoning, expected.Usage.Reasoning = 0, 0
	}
	if got.Text != expected.Text || !equalToolCalls(got.ToolCalls, expected.ToolCalls) || normalizeStopReason(got) != normalizeStopReason(expected) ||
		got.Usage != expected.Usage || got.Model != expected.Model {
		t.Errorf("got %q %v %s %v %s\nwant %q %v %s %v %s",
			got.Text, got.ToolCalls, got.Stop, got.Usage, got.Model, expected.Text, expected.ToolCalls, expected.Stop, expected.Usage, expected.Model)
	}
}
