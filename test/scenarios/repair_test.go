package scenarios_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	fake "github.com/llm-resilience/operator/test/fakeprovider"
	"github.com/llm-resilience/operator/test/sidecartest"
)

// strictServer is a compatible server that rejects some requests, with the error of the real one.
type strictServer struct {
	rejects func(body gjson.Result) bool
	status  int
	error   string
}

func formatServerError(message string) string {
	return fmt.Sprintf(`{"error":{"message":%q,"type":"invalid_request_error"}}`, message)
}

func matchAnyAt(path string, test func(gjson.Result) bool) func(gjson.Result) bool {
	return func(body gjson.Result) bool { return slices.ContainsFunc(body.Get(path).Array(), test) }
}

func matchRoles(pattern string) func(gjson.Result) bool {
	return func(body gjson.Result) bool {
		return regexp.MustCompile(pattern).MatchString(body.Get("messages.#.role").Raw)
	}
}

var (
	deepSeek = strictServer{
		matchAnyAt(`messages.#(role=="assistant")#`, func(m gjson.Result) bool { return !m.Get("reasoning_content").Exists() }),
		400, formatServerError("The `reasoning_content` in the thinking mode must be passed back to the API."),
	}
	mistralIDs = strictServer{
		matchAnyAt(`messages.#(role=="tool")#.tool_call_id`, func(id gjson.Result) bool { return !regexp.MustCompile(`^[a-zA-Z0-9]{9}$`).MatchString(id.Str) }),
		400, `{"object":"error","message":"Tool call id was toolu_01A but must be a-z, A-Z, 0-9, with a length of 9.","type":"invalid_function_call"}`,
	}
	mistralRoles = strictServer{
		matchRoles(`"(tool|user)","user"`), 400, `{"object":"error","message":"Unexpected role 'user' after role 'tool'","type":"invalid_request_message_order"}`,
	}
	mistralFields = strictServer{
		func(body gjson.Result) bool { return body.Get("user").Exists() || body.Get("stream_options").Exists() }, 422,
		`{"message":{"detail":[{"type":"extra_forbidden","loc":["body","user"],"input":"temperature"},{"type":"extra_forbidden","loc":["body","stream_options"]}]}}`,
	}
	qwen = strictServer{matchRoles(`,"(system|developer)"`), 400, formatServerError("System message must be at the beginning.")}

	strictServers = map[string][]strictServer{
		"DeepSeek": {deepSeek},
		"Mistral":  {mistralFields, mistralIDs, mistralRoles},
		"Qwen":     {qwen},
		"Ollama":   {{qwen.rejects, 500, `{"error":"template: System message must be at the beginning."}`}},
		"Gemma":    {{matchRoles(`"(system|developer)"`), 400, formatServerError("System role not supported")}},
		"Groq": {{
			matchAnyAt("messages.#.reasoning_content", gjson.Result.Exists), 400,
			formatServerError("'messages.2' : for 'role:assistant' the following must be satisfied[('messages.2' : property 'reasoning_content' is unsupported)]"),
		}},
		"Gemini": {{
			matchAnyAt("messages.#.tool_calls|@flatten", func(call gjson.Result) bool { return !call.Get("extra_content.google.thought_signature").Exists() }),
			400, `[{"error":{"code":400,"message":"Function call is missing a thought_signature in functionCall parts.","status":"INVALID_ARGUMENT"}}]`,
		}},
		"ForcedCall": {{
			func(body gjson.Result) bool { return body.Get("tool_choice").Str == "required" }, 400,
			formatServerError("deepseek-reasoner does not support this tool_choice"),
		}},
		"ParallelCalls": {{
			func(body gjson.Result) bool { return body.Get("parallel_tool_calls").Exists() }, 400,
			`{"error":{"message":"Unsupported parameter: 'parallel_tool_calls' is not supported with this model.","param":"parallel_tool_calls"}}`,
		}},
		"vLLM": {{
			func(body gjson.Result) bool { return body.Get("max_tokens").Int() > 16384 }, 400,
			formatServerError("max_tokens=32000 cannot be greater than max_model_len=max_total_tokens=16384. Please request fewer output tokens."),
		}},
	}
)

// serveStrict puts servers' checks in front of a new compatible provider.
func (f *fixture) serveStrict(servers ...strictServer) (_ *fake.Provider, url string) {
	provider := fake.New(fake.Options{Name: "c", Compatible: true})
	return provider, f.network.Serve("c", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		for _, server := range servers {
			if server.rejects(gjson.ParseBytes(body)) {
				w.WriteHeader(server.status)
				_, _ = io.WriteString(w, server.error)
				return
			}
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		provider.ServeHTTP(w, r)
	}))
}

func (f *fixture) startWithCompatibleFallback(url string) {
	f.a.Always(fake.Step{Status: http.StatusServiceUnavailable, Raw: &fake.Raw{Body: "down"}})
	f.startSidecar(noRetries, "providers: "+formatList(f.formatProvider("a"), `{name: c, type: OpenAICompatible, baseURL: "`+url+`/v1"}`),
		formatMainChain([]string{"{provider: a}", "{provider: c, model: self-hosted}"}))
}

// toolLoops have the same history, with a later system message and a user message after a tool's result.
var toolLoops = []struct {
	sdk        sidecartest.SDK
	path, body string
}{
	{sidecartest.Chat, "/v1/chat/completions", `{"model":"gpt-4o","max_tokens":32000,"user":"u","parallel_tool_calls":false,"tool_choice":"required",
		"tools":[{"type":"function","function":{"name":"f"}}],"messages":[{"role":"system","content":"T1"},{"role":"user","content":"T2"},
		{"role":"assistant","content":"T3","reasoning_content":"r"},{"role":"user","content":"T4"},
		{"role":"assistant","tool_calls":[{"id":"toolu_01A","type":"function","function":{"name":"f","arguments":"{}"}}]},
		{"role":"tool","tool_call_id":"toolu_01A","content":"T5"},{"role":"user","content":"T6"},{"role":"system","content":"T7"}]}`},
	{sidecartest.Messages, "/v1/messages", `{"model":"claude-opus-5","max_tokens":32000,"system":"T1","tool_choice":{"type":"any","disable_parallel_tool_use":true},
		"tools":[{"name":"f","input_schema":{"type":"object"}}],"messages":[{"role":"user","content":"T2"},{"role":"assistant","content":"T3"},
		{"role":"user","content":"T4"},{"role":"assistant","content":[{"type":"tool_use","id":"toolu_01A","name":"f","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_01A","content":"T5"},{"type":"text","text":"T6"}]},{"role":"system","content":"T7"}]}`},
	{sidecartest.Responses, "/v1/responses", `{"model":"gpt-5.4","max_output_tokens":32000,"instructions":"T1","parallel_tool_calls":false,"tool_choice":"required",
		"tools":[{"type":"function","name":"f","parameters":{"type":"object"}}],"input":[{"role":"user","content":"T2"},{"role":"assistant","content":"T3"},
		{"role":"user","content":"T4"},{"type":"function_call","call_id":"toolu_01A","name":"f","arguments":"{}"},
		{"type":"function_call_output","call_id":"toolu_01A","output":"T5"},{"role":"user","content":"T6"},{"role":"developer","content":"T7"}]}`},
}

func TestRepair_SatisfiesServerAndIsRemembered(t *testing.T) {
	for name, servers := range strictServers {
		for _, loop := range toolLoops {
			t.Run(name, func(t *testing.T) {
				runScenario(t, loop.sdk, false, func(f *fixture) {
					fallback, url := f.serveStrict(servers...)
					fallback.Always(fake.Step{ToolCalls: []fake.ToolCall{{Name: "f"}}})
					f.startWithCompatibleFallback(url)
					for _, maxAttempts := range []string{"8", "2"} {
						r := f.sendRaw(http.MethodPost, loop.path, loop.body)
						f.expect(r.Outcome() == "degraded" && r.Header.Get("X-Llm-Resilience-Attempts") <= maxAttempts, "expected at most %s attempts; got %v", maxAttempts, r)
						f.expectContains(fallback.Last().Body, "T1", "T2", "T3", "T4", "T5", "T6", "T7")
					}
					f.expectNoLeaks()
				})
			})
		}
	}
}

func TestRepair_OmitsLimitOnlyForPromptThatNeedsIt(t *testing.T) {
	runScenario(t, sidecartest.Messages, true, func(f *fixture) {
		fallback, url := f.serveStrict(strictServer{
			func(body gjson.Result) bool { return len(body.Raw) > 1000 && body.Get("max_tokens").Exists() }, 400,
			formatServerError("This model's maximum context length is 32768 tokens. However, you requested 32000 output tokens and your prompt contains at least 769 input tokens."),
		})
		f.startWithCompatibleFallback(url)
		f.expectText(f.sendPrompt(prompt{MaxTokens: 32000, Text: strings.Repeat("long ", 800)}), fallback.Text())
		f.expectText(f.sendPrompt(prompt{MaxTokens: 32000}), fallback.Text())
		f.expect(fallback.Last().Get("max_tokens").Int() == 32000, "the short prompt lost its limit: %s", fallback.Last().Body)
	})
}

func TestRepair_IsForgottenAfterAnHour(t *testing.T) {
	runScenario(t, sidecartest.Chat, false, func(f *fixture) {
		rejections := 0
		server := strictServers["vLLM"][0]
		_, url := f.serveStrict(strictServer{func(body gjson.Result) bool {
			if server.rejects(body) {
				rejections++
			}
			return server.rejects(body)
		}, server.status, server.error})
		f.startWithCompatibleFallback(url)
		for _, step := range []struct{ minutes, expected int }{{0, 1}, {59, 1}, {2, 2}} {
			time.Sleep(time.Duration(step.minutes) * time.Minute)
			f.sendRaw(http.MethodPost, "/v1/chat/completions", `{"model":"gpt-4o","max_tokens":16385,"messages":[{"role":"user","content":"Hi"}]}`)
			f.expect(rejections == step.expected, "%d rejections, expected %d", rejections, step.expected)
		}
	})
}

func TestRepair_ChangesOriginalRequestOnlyAfterFallback(t *testing.T) {
	unrepairable := strictServer{matchRoles(`"tool"`), 400, formatServerError("The tool call was not issued by this server.")}
	const history = `{"model":"m","messages":[{"role":"user","content":"Hi"},{"role":"assistant","tool_calls":[{"id":"call_1","type":"function",` +
		`"function":{"name":"f","arguments":"{}"}}]},{"role":"tool","tool_call_id":"call_1","content":"x"}]}`
	for name, test := range map[string]struct {
		server strictServer
		target string
	}{"DeepSeek": {deepSeek, "c/m"}, "Mistral": {mistralIDs, "c/m"}, "Unrepairable": {unrepairable, "b/gpt-4o"}} {
		t.Run(name, func(t *testing.T) {
			runScenario(t, sidecartest.Chat, false, func(f *fixture) {
				original, url := f.serveStrict(test.server, mistralFields)
				f.startSidecar(noRetries, "intercept: [c]",
					"providers: "+formatList(`{name: c, type: OpenAICompatible, baseURL: "`+url+`/v1"}`, f.formatProvider("b", formatAuth("b"))),
					formatMainChain([]string{"{provider: c}", "{provider: b, model: gpt-4o}"}))
				r := f.sendRaw(http.MethodPost, "/v1/chat/completions", history)
				f.expect(r.Status == 400 && r.Body == test.server.error, "the app's own history got %v", r)

				original.Next(down)
				f.expectResponse(f.sendRequest(), f.b)
				r = f.sendRaw(http.MethodPost, "/v1/chat/completions", history)
				f.expect(r.Status == 200 && r.Header.Get("X-Llm-Resilience-Target") == test.target, "a fallback's history got %v", r)

				r = f.sendRaw(http.MethodPost, "/v1/chat/completions", `{"model":"m","user":"u","messages":[{"role":"user","content":"Hi"}]}`)
				f.expect(r.Status == 422, "the app's own parameter got %v", r)
			})
		})
	}
}

func TestHostedTools_AreDroppedOnlyWhereAllowed(t *testing.T) {
	const body = `{"model":"claude-opus-5","max_tokens":99,"tools":[{"type":"web_search_20260318","name":"web_search"}],"messages":[{"role":"user","content":"Hi"}]}`
	for _, test := range []struct{ name, provider, target, errors, dropped string }{
		{"OtherVendor", "type: OpenAI", "model: gpt-4o", "a=Overloaded, b=Skipped(cannot carry a tool that the provider runs: tools[].type)", ""},
		{"MayDrop", "type: OpenAI", "model: gpt-4o, mayDrop: [HostedTools]", "a=Overloaded", "web_search"},
		{"SameVendor", "type: Anthropic", "model: claude-sonnet-5, mayDrop: [HostedTools]", "a=Overloaded", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			runScenario(t, sidecartest.Messages, false, func(f *fixture) {
				f.a.Always(down)
				url := f.b.URL + map[bool]string{true: "/v1"}[test.provider == "type: OpenAI"]
				f.startSidecar(noRetries, "providers: "+formatList(f.formatProvider("a"), formatObject("name: b", test.provider, `baseURL: "`+url+`"`, formatAuth("b"))),
					formatMainChain([]string{"{provider: a}", formatObject("provider: b", test.target)}))
				r := f.sendRaw(http.MethodPost, "/v1/messages", body)
				f.expect(r.Header.Get("X-Llm-Resilience-Errors") == test.errors && r.Header.Get("X-Llm-Resilience-Dropped") == test.dropped, "got %v with %v", r, r.Header)
				if r.Status == http.StatusOK {
					f.expect(strings.Contains(f.b.Last().Body, "web_search") == (test.dropped == ""), "B got %s", f.b.Last().Body)
				}
			})
		})
	}
}

func TestRepair_RemovesBetasThatFallbackLacks(t *testing.T) {
	runScenario(t, sidecartest.Messages, false, func(f *fixture) {
		f.a.Always(down)
		f.b.Next(fake.Step{Error: fake.InvalidRequest, Message: "The long context beta is not yet available for this subscription."})
		f.startSidecar(noRetries, f.formatProviders(), formatMainChain([]string{"{provider: a}", "{provider: b, model: claude-haiku-4-5}"}))
		const betas = "interleaved-thinking-2025-05-14,per-turn-control-2026-07-01,effort-2025-11-24,context-1m-2025-08-07"
		for _, expectedCount := range []int{2, 3} {
			f.expectResponse(f.sendPrompt(prompt{Header: map[string]string{"Anthropic-Beta": betas}}), f.b)
			got := f.b.Last().Header.Get("Anthropic-Beta")
			f.expect(got == "interleaved-thinking-2025-05-14" && f.b.Count() == expectedCount, "request %d has the betas %q", f.b.Count(), got)
		}
	})
}
