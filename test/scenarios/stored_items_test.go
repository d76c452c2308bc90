package scenarios_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	fake "github.com/llm-resilience/operator/test/fakeprovider"
	"github.com/llm-resilience/operator/test/sidecartest"
)

const missingItemSkip = "a reference to an item that the sidecar has not stored"

// downBeforeValidation fails a request before the fake provider validates it.
var downBeforeValidation = fake.Step{Status: 503, Raw: &fake.Raw{ContentType: "application/json", Body: `{"error":{"message":"Unavailable."}}`}}

// referenceHistory is the input of an app that, like the Vercel AI SDK, refers to output items by id.
type referenceHistory struct {
	*fixture
	items []string
	// omitsType writes references as {"id": …}.
	omitsType bool
	// store is the raw value of the requests' store member, if any.
	store string
}

func (h *referenceHistory) formatInput() string { return "[" + strings.Join(h.items, ",") + "]" }

// sendTurn adds a user message and sends the history. It adds the output of a success, and the results of its tool calls.
func (h *referenceHistory) sendTurn(text string) callResult {
	h.items = append(h.items, fmt.Sprintf(`{"role":"user","content":%q}`, text))
	members := map[string]string{"input": h.formatInput()}
	if h.store != "" {
		members["store"] = h.store
	}
	r := h.sendPrompt(prompt{Model: "gpt-5", Tools: weatherTools, Set: members})
	if r.Err != nil {
		return r
	}
	output := gjson.Get(r.Body, "output")
	if h.stream {
		output = gjson.Get(r.Body[strings.LastIndex(r.Body, "data: {")+len("data: "):], "response.output")
	}
	for _, item := range output.Array() {
		switch {
		case item.Get("type").Str == "function_call":
			h.items = append(h.items, item.Raw, `{"type":"function_call_output","output":"Sunny.","call_id":`+item.Get("call_id").Raw+`}`)
		case h.omitsType:
			h.items = append(h.items, `{"id":`+item.Get("id").Raw+`}`)
		default:
			h.items = append(h.items, `{"type":"item_reference","id":`+item.Get("id").Raw+`}`)
		}
	}
	return r
}

// expectTurn sends a turn that server must serve, with a step that has reasoning, text and a tool call. It returns
// the request that server got.
func (h *referenceHistory) expectTurn(server sidecartest.Upstream, text string) fake.Request {
	h.Helper()
	h.a.Always(downBeforeValidation)
	server.Always(fake.Step{Thinking: "Private reasoning.", Text: text, ToolCalls: newWeatherCalls("Oslo")})
	r := h.sendTurn("Continue.")
	if r.Err != nil || !strings.HasPrefix(r.Target(), server.Name()+"/") || server.Last().Rejected != "" {
		h.Fatalf("%s did not serve the call: %v\nit returned %q for %s", server.Name(), r, server.Last().Rejected, server.Last().Body)
	}
	return server.Last()
}

// expectSkip expects B to get no request while A is down.
func (h *referenceHistory) expectSkip() {
	h.Helper()
	h.a.Always(downBeforeValidation)
	requestCount := h.b.Count()
	r := h.sendTurn("Continue.")
	h.expect(r.Err != nil && h.b.Count() == requestCount, "expected B to be skipped; got %v", r)
	h.expectContains(r.Header.Get("X-Llm-Resilience-Errors"), missingItemSkip)
}

func TestItemReferences_AreExpandedInBothDirections(t *testing.T) {
	forEachVendor(t, sidecartest.Responses, func(f *vendorFixture) {
		f.settings = noRetries
		f.startAll()
		h := &referenceHistory{fixture: f.fixture}
		h.expectTurn(f.a, "First of A.")
		input := h.formatInput()
		f.expectContains(h.expectTurn(f.a, "Second of A.").Body, strings.TrimSuffix(input, "]"))
		itemsOfA := strings.TrimSuffix(h.formatInput(), "]")

		toB := h.expectTurn(f.b, "First of B.").Body
		f.expectInOrder(toB, "First of A.", "Sunny.", "Second of A.", "Sunny.")
		f.expectAbsent("B's request", toB, "item_reference", "Private reasoning.", `"rs_`, `"msg_`, `"fc_`)
		f.expectInOrder(h.expectTurn(f.b, "Second of B.").Body, "First of A.", "Second of A.", "First of B.")

		requestCount := f.a.Count()
		toA := h.expectTurn(f.a, "Third of A.").Body
		f.expectInOrder(toA, itemsOfA, "First of B.", "Sunny.", "Second of B.", "Sunny.")
		f.expect(f.a.Count() == requestCount+1, "A got %d requests for one turn", f.a.Count()-requestCount)
		f.expectAbsent("the log", f.sidecar.Log(), "First of", "Second of")
		f.expectNoLeaks()
	})
}

func runItemScenario(t *testing.T, test func(*fixture, *referenceHistory)) {
	for _, stream := range []bool{false, true} {
		runScenario(t, sidecartest.Responses, stream, func(f *fixture) {
			test(f, &referenceHistory{fixture: f})
			f.expectNoLeaks()
		})
	}
}

func TestItemReferences_WithoutTypeAreExpanded(t *testing.T) {
	runItemScenario(t, func(f *fixture, h *referenceHistory) {
		f.startSidecar(f.formatChain(), noRetries)
		h.omitsType = true
		h.expectTurn(f.b, "First of B.")
		f.expectContains(h.expectTurn(f.a, "First of A.").Body, "First of B.")
		f.expectContains(h.expectTurn(f.b, "Second of B.").Body, "First of B.", "First of A.")
	})
}

func TestItemReferences_SurviveReloadAndBuffering(t *testing.T) {
	runItemScenario(t, func(f *fixture, h *referenceHistory) {
		f.startSidecar(f.formatChain(), buffered)
		h.expectTurn(f.a, "Before the reload.")
		f.sidecar.Reload(joinLines(f.formatChain(), noRetries))
		f.expectContains(h.expectTurn(f.b, "After it.").Body, "Before the reload.")
	})
}

func TestItemReferences_AreIsolatedByKey(t *testing.T) {
	runItemScenario(t, func(f *fixture, h *referenceHistory) {
		f.startSidecar(f.formatChain(), noRetries)
		h.expectTurn(f.a, "Confidential.")
		f.client.Key = "key-of-another-tenant"
		h.expectSkip()
		f.client.Key = sidecartest.AppKey
		h.expectTurn(f.b, "Also confidential.")

		f.client.Key = "key-of-another-tenant"
		f.a.Always(healthy)
		h.sendTurn("Continue.")
		f.expectAbsent("the other tenant's request", f.a.Last().Body, "onfidential")
	})
}

func TestItemReferences_SkipFallbackAfterEviction(t *testing.T) {
	runItemScenario(t, func(f *fixture, h *referenceHistory) {
		f.setup.MemoryLimit = 16 << 20
		f.startSidecar(f.formatChain(), noRetries)
		h.expectTurn(f.a, "The oldest item.")
		var recent *referenceHistory
		for range 12 {
			recent = &referenceHistory{fixture: f}
			recent.expectTurn(f.a, strings.Repeat("x", 50_000))
		}
		h.expectSkip()
		recent.expectTurn(f.b, "Recent items remain.")
		h.expectTurn(f.a, "A still stores the oldest item.")
	})
}

func TestItemReferences_ExpireWhenUnused(t *testing.T) {
	runItemScenario(t, func(f *fixture, h *referenceHistory) {
		f.startSidecar(f.formatChain(), noRetries)
		h.expectTurn(f.a, "First.")
		for range 2 {
			time.Sleep(23 * time.Hour)
			h.expectTurn(f.b, "Each use postpones the expiry.")
		}
		time.Sleep(25 * time.Hour)
		h.expectSkip()
	})
}

func TestItems_AreNotStoredWithStoreFalse(t *testing.T) {
	runItemScenario(t, func(f *fixture, h *referenceHistory) {
		f.startSidecar(f.formatChain(), noRetries)
		h.store = "false"
		h.expectTurn(f.a, "Not stored.")
		h.expectSkip()
	})
}

func TestItems_AreNotStoredWithoutAnotherProvider(t *testing.T) {
	runItemScenario(t, func(f *fixture, h *referenceHistory) {
		f.startSidecar(f.formatChainOf([]string{"{provider: a}", f.formatTarget("a", f.getFallbackModel())}))
		h.expectTurn(f.a, "Not stored.")
		f.sidecar.Reload(joinLines(f.formatChain(), noRetries))
		h.expectSkip()
	})
}

func TestItemReferences_ToStaticResponseAreExpanded(t *testing.T) {
	runItemScenario(t, func(f *fixture, h *referenceHistory) {
		f.startSidecar(f.formatChainOf([]string{"{provider: a}"}, staticDuringToolUse), noRetries)
		f.a.Always(down)
		f.expectLastResort(h.sendTurn("Hello."), "static", staticText)
		f.expectContains(h.expectTurn(f.a, "Recovered.").Body, staticText)
	})
}

func TestItemReferences_AreChargedToMemoryBudget(t *testing.T) {
	runItemScenario(t, func(f *fixture, h *referenceHistory) {
		f.setup.MemoryLimit = 16 << 20
		f.startSidecar(f.formatChain(), noRetries)
		h.expectTurn(f.a, strings.Repeat("x", 50_000))
		for range 200 {
			h.items = append(h.items, h.items[2])
		}
		f.a.Always(down)
		f.expectContains(h.sendTurn("Continue.").Header.Get("X-Llm-Resilience-Errors"), "b=NoMemory")
		f.expectRequests(2, 0)
	})
}
