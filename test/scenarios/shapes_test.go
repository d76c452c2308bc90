package scenarios_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/llm-resilience/operator/test/check"
	fake "github.com/llm-resilience/operator/test/fakeprovider"
	"github.com/llm-resilience/operator/test/sidecartest"
)

// shape is a response that the fake's own encoders never produce, though some real server does.
type shape struct {
	name string
	sdk  sidecartest.SDK
	// stream is what the request asks for. A body that begins with a bracket is sent as JSON.
	stream bool
	body   string
}

func formatChunk(choice string) string {
	return `data: {"id":"1","object":"chat.completion.chunk","model":"m","choices":[{` + choice + `}]}` + "\n\n"
}

func formatCallChunk(arguments string) string {
	return formatChunk(`"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"` + arguments + `"}}]}`)
}

func formatEvent(name, members string) string {
	return "event: " + name + "\ndata: {\"type\":\"" + name + "\"" + members + "}\n\n"
}

var (
	hi, stop, done = formatChunk(`"index":0,"delta":{"content":"Hi"}`), formatChunk(`"index":0,"delta":{},"finish_reason":"stop"`), "data: [DONE]\n\n"
	secondChoice   = formatChunk(`"index":1,"delta":{"content":"Yo"}`)

	responseBegins = formatEvent("response.created",
		`,"response":{"id":"resp_1","status":"in_progress","error":null}`) + formatEvent("response.output_text.delta", `,"delta":"Hi"`)
	responseEnds  = formatEvent("response.completed", `,"response":{"id":"resp_1","status":"completed","error":null,"output":[]}`)
	messageBegins = formatEvent("message_start", `,"message":{"content":[],"usage":{"input_tokens":1}}`) +
		formatEvent("content_block_start", `,"index":0,"content_block":{"type":"text","text":"Hi"}`) + formatEvent("content_block_stop", `,"index":0`)
	messageEnds = formatEvent("message_delta", `,"delta":{"stop_reason":"pause_turn"},"usage":{"output_tokens":1}`) + formatEvent("message_stop", "")
)

const (
	candidate   = `{"candidates":[{"content":{"parts":[{"text":"Hi"}]},"finishReason":"STOP"}]}`
	chatMessage = `"message":{"role":"assistant","content":"Hi"}`
)

// serve makes A respond in that shape, a byte at a time, and returns what a plain HTTP client gets.
func (sh shape) serve(f *fixture, sections ...string) callResult {
	f.startSidecar(append(sections, f.formatChain(), noRetries)...)
	sent, to := f.sendRequest().Sent, f.a.Last()
	contentType := "text/event-stream"
	if strings.ContainsAny(strings.TrimSpace(sh.body)[:1], "{[") {
		contentType = "application/json"
	}
	f.a.Always(fake.Step{Raw: &fake.Raw{ContentType: contentType, Body: sh.body, Chunk: 1}})
	if strings.HasPrefix(sh.body, "[") {
		to.Query = ""
	}
	return f.sendRaw(http.MethodPost, to.Path+"?"+to.Query, sent)
}

func forEachShape(t *testing.T, shapes []shape, test func(*fixture, shape)) {
	for _, sh := range shapes {
		t.Run(sh.name, func(t *testing.T) { runScenario(t, sh.sdk, sh.stream, func(f *fixture) { test(f, sh) }) })
	}
}

func TestUnusualValidResponse_PassesUnchanged(t *testing.T) {
	chat, responses, messages, gemini := sidecartest.Chat, sidecartest.Responses, sidecartest.Messages, sidecartest.Gemini
	forEachShape(t, []shape{
		{"comments", chat, true, ": PROCESSING\n\n" + hi + ": still\n" + stop + done},
		{"CRLF", chat, true, strings.ReplaceAll(hi+stop+done, "\n", "\r\n")},
		{"no space after the colon", chat, true, strings.ReplaceAll(hi+stop+done, "data: ", "data:")},
		{"ids and retry fields", chat, true, "retry: 3000\n\nid: 1\n" + hi + "id: 2\nevent: message\n" + stop + done},
		{"data on two lines", chat, true, strings.Replace(hi, `"choices"`, "\ndata: \"choices\"", 1) + stop + done},
		{"byte order mark", chat, true, "\ufeff" + formatChunk(`"index":0,"delta":{"content":"Hi"},"finish_reason":"stop"`) + done},
		{"no blank line at the end", chat, true, hi + stop + "data: [DONE]"},
		{"no index", chat, true, formatChunk(`"delta":{"content":"Hi"},"finish_reason":"stop"`) + done},
		{"empty finish reasons", chat, true, formatChunk(`"index":0,"delta":{"content":"Hi"},"finish_reason":""`) + stop + done},
		{"a chunk after the finish", chat, true, hi + stop + formatChunk(`"index":0,"delta":{"content":""},"finish_reason":null`) + done},
		{"a finish reason of its own", chat, true, hi + formatChunk(`"index":0,"delta":{},"finish_reason":"eos"`) + done},
		{"a null error", chat, true, strings.Replace(hi, `"id"`, `"error":null,"id"`, 1) + stop + done},
		{"text about errors", chat, true, hi + formatChunk(`"index":0,"delta":{"content":"\n\ndata: {\"error\":{}} [DONE]"}`) + stop + done},
		{"two choices", chat, true, hi + secondChoice + stop + formatChunk(`"index":1,"delta":{},"finish_reason":"length"`) + done},
		{"a JSON response to a streamed request", chat, true, `{"choices":[{"index":0,` + chatMessage + `,"finish_reason":"stop"}]}`},
		{"white space first", chat, false, "\n \n" + `{"choices":[{"index":0,` + chatMessage + `,"finish_reason":"stop"}]}`},
		{"a terminator", responses, true, responseBegins + responseEnds + done},
		{"no event names", responses, true, strings.ReplaceAll(responseBegins+responseEnds, "event: ", ": ")},
		{"a new kind of event", responses, true, responseBegins + formatEvent("response.hologram.delta", `,"delta":"x"`) + responseEnds},
		{"a failed hosted call", responses, true, responseBegins + formatEvent("response.mcp_call.failed", "") +
			formatEvent("response.output_item.done", `,"item":{"type":"mcp_call","error":"refused"}`) + responseEnds},
		{"response.done", responses, true, responseBegins + strings.ReplaceAll(responseEnds, "response.completed", "response.done") + done},
		{"two calls with one index", chat, true, formatCallChunk(`{\"a\":1}`) + formatCallChunk(`{\"b\":`) + formatCallChunk(`2}`) + stop + done},
		{"arguments after the finish", chat, true, formatCallChunk(`{\"a\":`) + stop + formatCallChunk(`1}`) + done},
		{"a queued response", responses, false, `{"id":"resp_1","object":"response","status":"queued","error":null,"output":[]}`},
		{"a new kind of event", messages, true, messageBegins + formatEvent("hologram", "") + messageEnds},
		{"a terminator", messages, true, messageBegins + messageEnds + done},
		{"a JSON array", gemini, true, "[" + candidate + "\n]"},
		{"usage after the finish", gemini, true, "data: " + candidate + "\r\n\r\ndata: " + `{"usageMetadata":{"promptTokenCount":1}}` + "\r\n\r\n"},
	}, func(f *fixture, sh shape) {
		r := sh.serve(f)
		f.expect(r.Body == sh.body && r.Outcome() == "success" && r.Attempts() == 1, "%v\n%s", r, r.Body)
	})
}

func TestFailureInside200_FallsBack(t *testing.T) {
	chat, responses, messages, gemini := sidecartest.Chat, sidecartest.Responses, sidecartest.Messages, sidecartest.Gemini
	const failure = `"error":{"code":502,"message":"The provider went away"}`
	forEachShape(t, []shape{
		{"a terminator with no finish", chat, true, hi + done},
		{"an error before the terminator", chat, true, hi + "data: {" + failure + "}\n\n" + done},
		{"an error after the finish", chat, true, hi + stop + "data: {" + failure + "}\n\n" + done},
		{"an error as text", chat, true, hi + `data: {"error":"out of memory"}` + "\n\n"},
		{"an error as finish reason", chat, true, hi + formatChunk(`"index":0,"delta":{},"finish_reason":"error"`) + done},
		{"one of two choices unfinished", chat, true, hi + secondChoice + stop},
		{"an error after white space", chat, false, "\n\n{" + failure + "}"},
		{"an error in a choice", chat, false, `{"choices":[{` + chatMessage + "," + failure + `}]}`},
		{"no choices", chat, false, `{"id":"1","choices":[]}`},
		{"a null message", chat, false, `{"choices":[{"message":null}]}`},
		{"an empty candidate", gemini, false, `{"candidates":[{}]}`},
		{"null content", messages, false, `{"type":"message","content":null}`},
		{"an error from Groq", chat, true, hi + strings.Replace(stop, `"id"`, `"x_groq":{"error":"over_capacity"},"id"`, 1) + done},
		{"response.error", responses, true, responseBegins + formatEvent("response.error", `,"error":{"code":"server_error"}`)},
		{"response.done after a failure", responses, true, responseBegins + formatEvent("response.done", `,"response":{"status":"failed"}`)},
		{"a flat error", responses, true, responseBegins + formatEvent("error", `,"code":"server_error","message":"Sorry"`)},
		{"a failed response", responses, true, responseBegins + formatEvent("response.failed", `,"response":{"status":"failed","error":{"code":"server_error"}}`)},
		{"a failed response", responses, false, `{"status":"failed","error":{"code":"server_error","message":"Sorry"},"output":[]}`},
		{"no stop event", messages, true, messageBegins + formatEvent("message_delta", `,"delta":{"stop_reason":"end_turn"}`)},
		{"a stop event with no reason", messages, true, messageBegins + formatEvent("message_stop", "")},
		{"an error in an array", gemini, true, `data: {"candidates":[{"content":{"parts":[{"text":"Hi"}]}}]}` + "\r\n\r\n[{" + failure + "}]"},
	}, func(f *fixture, sh shape) {
		r := sh.serve(f, buffered)
		f.expect(r.Target() == "b/"+f.getFallbackModel() && !strings.Contains(r.Body, `"Hi"`), "%v\n%s", r, r.Body)
	})
}

func TestConnectionLeftOpen_DelaysCompleteResponseBriefly(t *testing.T) {
	forEachStreaming(t, func(f *fixture) {
		f.network.Serve("a", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			f.a.ServeHTTP(w, r)
			<-r.Context().Done()
		}))
		f.startSidecar(f.formatChain(), buffered)
		f.a.Next(fake.Step{Fault: fake.NoDone})
		r := f.sendRequest()
		f.expectResponse(r, f.a)
		f.expectBetween("the call took", r.Duration, 0, 5*time.Second)
	})
}

func TestSlowCaller_DoesNotTriggerStreamIdle(t *testing.T) {
	runScenario(t, sidecartest.Chat, true, func(f *fixture) {
		f.startSidecar("providers: ["+f.formatProvider("a", formatAuth("b"))+"]", "timeouts: {streamIdle: 1s}")
		f.a.Next(fake.Step{Text: strings.Repeat("word ", 2000)})
		body := strings.Replace(buildPaddedRequest(1), "{", `{"stream":true,`, 1)
		response, err := f.network.HTTPClient().Post(f.sidecar.URL+"/v1/chat/completions", "application/json", strings.NewReader(body))
		check.NoError(f, err)
		time.Sleep(time.Minute)
		stream, err := io.ReadAll(response.Body)
		f.expect(err == nil && strings.HasSuffix(string(stream), done), "%v; the stream ends %q", err, stream[max(0, len(stream)-200):])
	})
}

func TestUnparsableRequest_IsForwardedToOriginalDestination(t *testing.T) {
	runScenario(t, sidecartest.Chat, false, func(f *fixture) {
		f.startSidecar(f.formatChain(staticOnly))
		for _, body := range []string{``, `not JSON`, `[]`, `{"model":"gpt-5.4","messages":[`, `{"model":5}`, `{}`, "\xff\xfe{\x00}\x00"} {
			f.a.Reset()
			r := f.postChat(body)
			f.expect(r.Status == 400 && f.a.Last().Body == body && f.a.Last().Rejected != "", "%q: %v", body, r)
			f.expectContains(r.Body, f.a.Last().Rejected)
			f.expectRequests(1, 0)
		}
	})
}
