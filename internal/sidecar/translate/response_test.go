package translate_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
	"github.com/llm-resilience/operator/internal/sidecar/translate"
	fake "github.com/llm-resilience/operator/test/fakeprovider"
)

// fetchResponse returns a fake provider's response to a translation.
func fetchResponse(translation *translate.Translation, stream bool, step fake.Step) string {
	path := map[protocol.API]string{chat: "/v1/chat/completions", responses: "/v1/responses", messages: "/v1/messages"}[translation.API]
	if translation.API == gemini {
		path = "/v1beta/models/gemini-3-flash:" + map[bool]string{false: "generateContent", true: "streamGenerateContent?alt=sse"}[stream]
	}
	provider, recorder := fake.New(fake.Options{}), httptest.NewRecorder()
	provider.Next(step)
	call := httptest.NewRequest(http.MethodPost, path, strings.NewReader(joinBody(translation)))
	call.Header = http.Header{"Anthropic-Version": {"2023-06-01"}, "Authorization": {"Bearer k"}, "X-Goog-Api-Key": {"k"}, "Content-Type": {"application/json"}}
	provider.ServeHTTP(recorder, call)
	body, _ := io.ReadAll(recorder.Body)
	return string(body)
}

func TestResponse_IsEquivalentInEachSDK(t *testing.T) {
	steps := []fake.Step{
		{Text: "Ünïcode, \"quotes\" and\na line. 🙂", Usage: fake.Usage{Input: 100, Cached: 60, Output: 30}},
		{Thinking: strings.Repeat("Private thought. ", 20), Text: "Two calls.", ToolCalls: []fake.ToolCall{
			{Name: "f", Arguments: `{"text":"a \"b\"\n","n":[1,2]}`}, {Name: "g"}, {Name: "f", Arguments: `{"n":3}`},
		}},
		{ToolCalls: []fake.ToolCall{{Name: "g"}}},
		{Text: "Cut sh", Stop: fake.Length},
		{Text: "No.", Stop: fake.Refusal},
		{Empty: true},
	}
	runAPIPairs(t, func(t *testing.T, caller, target protocol.API) {
		for _, stream := range []bool{false, true} {
			for _, step := range steps {
				translation := prepareBetween(t, caller, target, stream)
				response := fetchResponse(translation, stream, step)
				got, err := translateResponse(translation, stream, response)
				if err != nil || strings.Contains(got, "Private") {
					t.Fatalf("%v: %v\n%s", step, err, got)
				}
				checkSameResponse(t, decode(t, caller, stream, got), decode(t, target, stream, response))
			}
		}
	})
}

func formatDelta(members string) string { return `{"choices":[{"delta":{` + members + `}}]}` }

func formatFinish(reason string) string {
	return `{"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}`
}

// formatToolCallDelta is a chunk with part of a call. Members are those before its function.
func formatToolCallDelta(members, name, arguments string) string {
	return formatDelta(fmt.Sprintf(`"tool_calls":[{%s"function":{"name":%q,"arguments":%q}}]`, members, name, arguments))
}

func TestStream_ReassemblesToolCalls(t *testing.T) {
	expected := []fake.ToolCall{{Name: "f", Arguments: `{"a":1}`}, {Name: "g", Arguments: `{"b":2}`}}
	for name, chunks := range map[string][]string{
		"interleaved": {
			formatToolCallDelta(`"index":0,"id":"x",`, "f", `{"a"`), formatToolCallDelta(`"index":1,"id":"y",`, "g", `{"b"`),
			formatToolCallDelta(`"index":0,`, "", `:1}`), formatToolCallDelta(`"index":1,`, "", `:2}`),
		},
		"unnumbered":     {formatToolCallDelta(`"id":"",`, "f", `{"a":1}`), formatToolCallDelta(`"id":"",`, "g", `{"b":2}`)},
		"numbered alike": {formatToolCallDelta(`"index":0,"id":"x",`, "f", `{"a":1}`), formatToolCallDelta(`"index":0,"id":"y",`, "g", `{"b":2}`)},
		"one id for all": {formatToolCallDelta(`"index":0,"id":"functions.f:0",`, "f", `{"a":1}`), formatToolCallDelta(`"index":1,"id":"functions.f:0",`, "g", `{"b":2}`)},
		"name repeated": {
			formatToolCallDelta(`"index":0,"id":"x",`, "f", `{"a"`), formatToolCallDelta(`"index":0,"id":"x",`, "f", `:1}`), formatToolCallDelta(`"index":1,"id":"y",`, "g", `{"b":2}`),
		},
	} {
		for _, caller := range []protocol.API{messages, responses, gemini} {
			got, err := translateStream(prepareBetween(t, caller, chat, true), append(chunks, formatFinish("stop")))
			if err != nil {
				t.Fatalf("%s to %s: %v", name, caller, err)
			}
			response := decode(t, caller, true, got)
			calls := response.ToolCalls
			if !equalToolCalls(calls, expected) || calls[0].ID == calls[1].ID || strings.Contains(calls[0].ID, ".") || normalizeStopReason(response) != "called" {
				t.Errorf("%s to %s: %v, %s", name, caller, calls, response.Stop)
			}
		}
	}
}

func TestStream_DefersTextDuringToolCall(t *testing.T) {
	chunks := []string{
		formatToolCallDelta(`"index":0,"id":"x",`, "f", `{"a"`), formatDelta(`"content":"One, "`),
		formatDelta(`"content":[{"type":"thinking"},{"type":"text","text":"two."}]`), formatToolCallDelta(`"index":0,`, "", `:1}`), formatFinish("tool_calls"),
	}
	for _, caller := range []protocol.API{messages, responses, gemini} {
		got, err := translateStream(prepareBetween(t, caller, chat, true), chunks)
		response := decode(t, caller, true, got)
		if err != nil || response.Text != "One, two." || !equalToolCalls(response.ToolCalls, []fake.ToolCall{{Name: "f", Arguments: `{"a":1}`}}) {
			t.Errorf("%s: %v\n%s", caller, err, got)
		}
	}
}

func TestStream_OmitsBlankBlockForMessages(t *testing.T) {
	blank, call := formatDelta(`"content":"\n\n"`), formatToolCallDelta(`"index":0,"id":"x",`, "f", `{}`)
	for expected, chunks := range map[string][]string{"": {blank, call, blank}, "\n\nSo\n\n": {blank, formatDelta(`"content":"So"`), blank, call}} {
		got, err := translateStream(prepareBetween(t, messages, chat, true), append(chunks, formatFinish("stop")))
		if response := decode(t, messages, true, got); err != nil || response.Text != expected || len(response.ToolCalls) != 1 {
			t.Errorf("%v: %s", err, got)
		}
	}
}

func TestStream_FailsOnInvalidResponse(t *testing.T) {
	text := formatDelta(`"content":"Hello"`)
	for name, test := range map[string]struct {
		chunks   []string
		expected error
	}{
		"no stop reason":    {[]string{text}, ir.ErrResponseStop},
		"a failure to stop": {[]string{text, formatFinish("insufficient_system_resource")}, ir.ErrResponseStop},
		"audio":             {[]string{formatDelta(`"audio":{"data":"AAAA"}`), formatFinish("stop")}, ir.ErrResponseContent},
		"broken arguments":  {[]string{formatToolCallDelta(`"index":0,`, "f", `{"a"`), formatFinish("tool_calls")}, ir.ErrResponseArguments},
		"a nameless call":   {[]string{formatToolCallDelta(`"index":0,`, "", `{}`), formatFinish("tool_calls")}, ir.ErrResponseShape},
		"no end":            {[]string{formatDelta(`"content":"` + strings.Repeat("x", 9<<20) + `"`), formatFinish("stop")}, ir.ErrResponseSize},
	} {
		for caller, terminator := range map[protocol.API]string{messages: "message_delta", gemini: "finishReason"} {
			got, err := translateStream(prepareBetween(t, caller, chat, true), test.chunks)
			if !errors.Is(err, test.expected) || strings.Contains(got, terminator) {
				t.Errorf("%s to %s: %v, expected %v\n%.500s", name, caller, err, test.expected, got)
			}
		}
	}
}

func TestResponse_OmitsTruncatedToolCall(t *testing.T) {
	const cut = `{"choices":[{"finish_reason":"length","message":{"content":"So","tool_calls":[{"id":"a","function":{"name":"f","arguments":"{\"a"}}]}}]}`
	for _, caller := range []protocol.API{messages, gemini} {
		got, err := translateResponse(prepareBetween(t, caller, chat, false), false, cut)
		if response := decode(t, caller, false, got); err != nil || response.Text != "So" || len(response.ToolCalls) > 0 || normalizeStopReason(response) != "length" {
			t.Errorf("%s: %v\n%s", caller, err, got)
		}
	}
}

func TestResponse_AppliesUnsupportedStopSequences(t *testing.T) {
	for _, test := range []struct{ text, expected, stop string }{
		{"Act: look\nSeen: it all", "Act: look", "stop_sequence"},
		{"Not yet\nSeen: ", "Not yet\nSeen: ", "end_turn"},
	} {
		for _, stream := range []bool{false, true} {
			r := newRequest(messages, formatMinimalRequest(messages, fmt.Sprintf(`"stop_sequences":["\nSeen: it"],"stream":%t`, stream)))
			translation, err := prepareIn(responses, "gpt-4o", r)
			requireValid(t, "gpt-4o", translation, err)
			got, err := translateResponse(translation, stream, fetchResponse(translation, stream, fake.Step{Text: test.text}))
			if response := decode(t, messages, stream, got); err != nil || response.Text != test.expected || response.Stop != test.stop {
				t.Errorf("%q: %v\n%s", test.text, err, got)
			}
		}
	}
}

func TestResponse_RestoresToolName(t *testing.T) {
	translation, err := prepareIn(chat, "gpt-4o", newRequest(gemini, formatMinimalRequest(gemini, `"tools":[{"functionDeclarations":[{"name":"fs.read"},{"name":"fs:read"}]}]`)))
	standIn := gjson.Get(requireValid(t, "gpt-4o", translation, err), "tools.1.function.name").Str
	got, err := translateResponse(translation, false, fetchResponse(translation, false, fake.Step{ToolCalls: []fake.ToolCall{{Name: standIn}}}))
	if calls := decode(t, gemini, false, got).ToolCalls; err != nil || len(calls) != 1 || calls[0].Name != "fs:read" {
		t.Errorf("%v: %s", err, got)
	}
}

func TestResponse_AvoidsCallIDsInHistory(t *testing.T) {
	translation, err := prepareIn(chat, "gpt-4o", newAgentRequest(t, messages, 1))
	requireValid(t, "gpt-4o", translation, err)
	got, err := translateResponse(translation, false, fetchResponse(translation, false, fake.Step{ToolCalls: []fake.ToolCall{{ID: "toolu_0", Name: "read"}}}))
	if calls := decode(t, messages, false, got).ToolCalls; err != nil || len(calls) != 1 || calls[0].ID == "toolu_0" {
		t.Errorf("%v: %s", err, got)
	}
}

func TestStream_SendsKeepAlivesDuringReasoning(t *testing.T) {
	for _, caller := range []protocol.API{messages, responses, gemini} {
		if got, err := prepareBetween(t, caller, chat, true).NewStream(false).TranslateEvent(nil, rawjson.NewValue([]byte(formatDelta(`"reasoning":"Hm"`)))); err != nil || len(got) == 0 {
			t.Errorf("%s gets nothing: %v", caller, err)
		}
	}
}
