package scenarios_test

import (
	"slices"
	"testing"
	"time"

	fake "github.com/llm-resilience/operator/test/fakeprovider"
	"github.com/llm-resilience/operator/test/sidecartest"
)

func (f *fixture) failAll() {
	f.a.Always(down)
	f.b.Always(down)
}

func TestCache_ServesLatestResponseOnlyAsLastResort(t *testing.T) {
	for _, mode := range []string{"Live", "Buffered"} {
		t.Run(mode, func(t *testing.T) {
			forEachCall(t, func(f *fixture) {
				f.startSidecar(f.formatChain(`lastResort: {cachedResponse: {maxAge: 1h}, staticResponse: {text: "`+staticText+`"}}`), "streaming: {mode: "+mode+"}")
				f.a.Next(fake.Step{Text: "The older answer."}, fake.Step{Text: "The newer answer."})
				f.sendRequest()
				fresh := f.sendRequest()
				f.expectText(fresh, "The newer answer.")

				f.failAll()
				time.Sleep(59 * time.Minute)
				cached := f.sendRequest()
				f.expectLastResort(cached, "cache", fresh.Text)
				f.expect(cached.Body == fresh.Body, "the cached bytes differ:\n%s", cached.Body)
				f.expectContains(cached.Errors(), "a=Overloaded", "b=Overloaded")

				time.Sleep(2 * time.Minute)
				f.expectLastResort(f.sendRequest(), "static", staticText)
			})
		})
	}
}

func TestCache_IsPerBodyModelAndKey(t *testing.T) {
	forEachCall(t, func(f *fixture) {
		f.startSidecar(f.formatChain(cacheOnly))
		f.sendRequest()
		f.failAll()
		f.expectRelayed(f.sendPrompt(prompt{Text: "Something else."}), down)
		f.expectRelayed(f.sendPrompt(prompt{Model: f.getFallbackModel()}), down)
		f.expectLastResort(f.sendRequest(), "cache", f.a.Text())
		f.client.Key = "another-tenant"
		f.expectRelayed(f.sendRequest(), down)
	})
}

func TestCache_IsPerOriginalDestination(t *testing.T) {
	forEachNonStreaming(t, func(f *fixture) {
		f.startSidecar(f.formatChain("match: {providers: [a, b]}", cacheOnly), "intercept: [a]")
		f.sendRequest()
		f.failAll()
		f.client.BaseURL = f.sidecar.URL + "/providers/b"
		r := f.sendRequest()
		f.expect(r.Outcome() == "failed", "%v", r)
	})
}

func TestCache_SkipsRefusalsAndIncompleteResponses(t *testing.T) {
	forEachCall(t, func(f *fixture) {
		f.startSidecar(f.formatChain(cacheOnly), noRetries, "circuitBreaker: {failureThreshold: 100}")
		f.failAll()
		for _, step := range []fake.Step{{Text: "I cannot help.", Stop: fake.Refusal}, {Error: fake.ContentPolicy}, {Fault: fake.Truncate, After: 3}} {
			f.a.Load(fake.Script{Steps: []fake.Step{step}, Default: down})
			f.sendRequest()
			f.expectRelayed(f.sendRequest(), down)
		}
	})
}

func TestStaticResponse_HasCallersFormatAndIsValidHistory(t *testing.T) {
	forEachCall(t, func(f *fixture) {
		f.startSidecar(f.formatChain(`lastResort: {staticResponse: {text: "Sorry \"friend\",\n\ndata: <café> 100%s"}}`))
		f.failAll()
		conversation := f.client.StartConversation(prompt{Stream: f.stream})
		r := conversation.Send(f.Context())
		f.expectLastResort(r, "static", "Sorry \"friend\",\n\ndata: <café> 100%s")
		f.expect(r.Usage == fake.Usage{}, "a static response claims usage: %+v", r.Usage)

		f.a.Always(healthy)
		conversation.AddUserMessage("Try again.")
		f.expectResponse(conversation.Send(f.Context()), f.a)
	})
}

func TestStaticResponse_SkippedWhenToolCallIsRequired(t *testing.T) {
	demands := map[fake.API]map[string]string{
		fake.Chat:      {"tool_choice": `"required"`},
		fake.Responses: {"tool_choice": `{"type":"function","name":"search"}`},
		fake.Messages:  {"tool_choice": `{"type":"any"}`},
		fake.Gemini:    {"toolConfig": `{"functionCallingConfig":{"mode":"ANY"}}`},
	}
	forEachCall(t, func(f *fixture) {
		f.startSidecar(f.formatChain(staticDuringToolUse))
		f.failAll()
		f.expectRelayed(f.sendPrompt(prompt{Tools: []sidecartest.Tool{{Name: "search"}}, Set: demands[f.sdk.API]}), down)
	})
}

func TestStaticResponse_MustMatchRequiredJSONFormat(t *testing.T) {
	const schema = `{"type":"object","properties":{"ok":{"type":"boolean"}},"required":["ok"],"additionalProperties":false}`
	demands := map[fake.API]map[string]string{
		fake.Chat:      {"response_format": `{"type":"json_schema","json_schema":{"name":"r","schema":` + schema + `}}`},
		fake.Responses: {"text.format": `{"type":"json_schema","name":"r","schema":` + schema + `}`},
		fake.Messages:  {"output_config.format": `{"type":"json_schema","schema":` + schema + `}`},
		fake.Gemini:    {"generationConfig": `{"responseMimeType":"application/json","responseJsonSchema":` + schema + `}`},
	}
	forEachNonStreaming(t, func(f *fixture) {
		f.startSidecar(f.formatSingleProvider())
		f.failAll()
		for text, meets := range map[string]bool{`Sorry.`: false, `{"error":"down"}`: false, `{"ok":false}`: true} {
			f.sidecar.Reload(f.formatChain(`lastResort: {staticResponse: {text: '` + text + `'}}`))
			if r := f.sendPrompt(prompt{Set: demands[f.sdk.API]}); meets {
				f.expectLastResort(r, "static", text)
			} else {
				f.expectRelayed(r, down)
			}
		}
	})
}

func TestLastResort_NeverServesStatefulCall(t *testing.T) {
	runScenario(t, sidecartest.Responses, false, func(f *fixture) {
		f.startSidecar(f.formatChain(`lastResort: {cachedResponse: {maxAge: 1h}, staticResponse: {text: Sorry.}}`))
		stateful := prompt{Set: map[string]string{"previous_response_id": `"` + f.sendRequest().ID + `"`}}
		f.expectResponse(f.sendPrompt(stateful), f.a)
		f.a.Always(down)
		r := f.sendPrompt(stateful)
		f.expectRelayed(r, down)
		f.expectContains(r.Errors(), "b=Skipped(")
		f.expectRequests(5, 0)
	})
}

func TestEmbeddings_FallBackToSameModelThenCache(t *testing.T) {
	for _, sdk := range []sidecartest.SDK{sidecartest.Embeddings, sidecartest.AzureEmbeddings} {
		runScenario(t, sdk, false, func(f *fixture) {
			f.startSidecar(f.formatChainOf([]string{"{provider: a}", "{provider: b}"}, "match: {operation: Embedding}", cacheOnly))
			for _, test := range []struct {
				a, b   fake.Step
				target string
			}{{healthy, healthy, "a/" + sdk.Model}, {fake.Step{Fault: fake.Truncate}, healthy, "b/" + sdk.Model}, {down, down, "cache"}} {
				f.a.Always(test.a)
				f.b.Always(test.b)
				r := f.sendPrompt(prompt{Text: "cat"})
				f.expect(r.Target() == test.target && slices.Equal(r.Vector, fake.ComputeVector(sdk.Model, "cat")),
					"expected %s; got %v, %v", test.target, r, r.Vector)
			}
		})
	}
}
