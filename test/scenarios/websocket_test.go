package scenarios_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/llm-resilience/operator/test/check"
	fake "github.com/llm-resilience/operator/test/fakeprovider"
	"github.com/llm-resilience/operator/test/sidecartest"
)

func TestWebSocket_RetriesFallsBackAndCountsEachResponse(t *testing.T) {
	runWebSocketScenario(t, func(f *fixture) {
		f.startSidecar(f.formatChain(), "retry: {maxAttempts: 2}", "circuitBreaker: {failureThreshold: 2}")
		f.a.Load(fake.Script{Steps: []fake.Step{down, healthy}, Default: down})
		client := f.connectWebSocket()
		f.expectCompleted(client.createResponse(`"input":"first"`), f.a)
		for range 3 {
			f.expectCompleted(client.createResponse(`"input":"again"`), f.b)
		}
		f.expectBreaker("a", "open")
		f.expect(f.a.Last().Key == sidecartest.AppKey && f.b.Last().Key == keyOfB, "A got the key %q, and B %q", f.a.Last().Key, f.b.Last().Key)
		for name, values := range f.a.Last().Header {
			f.expectAbsent("A's headers", strings.ToLower(name+strings.Join(values, ",")), "websocket", "upgrade")
		}
		client.conn.Abort()
		f.expectMetric(1, "requests_total", "outcome=success")
		f.expectMetric(4, "requests_total")
		f.expectNoLeaks()
	})
}

func TestWebSocket_RebuildsHistoryForEveryTarget(t *testing.T) {
	for _, store := range []bool{false, true} {
		runWebSocketScenario(t, func(f *fixture) {
			f.startSidecar(joinLines("providers: "+formatList(f.formatProvider("a"), `{name: b, type: Anthropic, baseURL: "$b", `+formatAuth("b")+"}"),
				formatMainChain([]string{"{provider: a}", "{provider: b, model: claude-sonnet-4-6}"})), noRetries)
			f.a.Next(fake.Step{Thinking: "Look it up.", ToolCalls: []fake.ToolCall{{ID: "call_1", Name: "weather"}}}, down)
			client := f.connectWebSocket()
			const members = `"store":%t,"tools":[{"type":"function","name":"weather","parameters":{"type":"object"}}],"previous_response_id":%q,"input":%s`

			warmUp := client.createResponse(`"generate":false,"input":[{"role":"user","content":"warm-up text"}]`)
			f.expectRequests(0, 0)
			first := client.createResponse(members, store, warmUp.getResponseID(), `"first question"`)
			second := client.createResponse(members, store, first.getResponseID(), `[{"type":"function_call_output","call_id":"call_1","output":"Sunny"}]`)
			f.expectCompleted(second, f.b)
			f.expectContains(f.b.Last().Body, "warm-up text", "first question", "tool_use", "Sunny")

			f.expectCompleted(client.createResponse(members, store, second.getResponseID(), `"last question"`), f.a)
			reasoning := first.Get("response.output.0.encrypted_content").Raw
			f.expectContains(f.a.Last().Body, "warm-up text", "first question", `"encrypted_content":`+reasoning, "Sunny", f.b.Text(), "last question")
			f.expectAbsent("A's request", f.a.Last().Body, "previous_response_id")
			client.conn.Abort()
			f.expectNoLeaks()
		})
	}
}

func TestWebSocket_KeepsStoredResponseOfAnotherConnection(t *testing.T) {
	runWebSocketScenario(t, func(f *fixture) {
		f.startSidecar(f.formatChain(), noRetries)
		storedID := f.connectWebSocket().createResponse(`"input":"first"`).getResponseID()
		client := f.connectWebSocket()
		second := client.createResponse(`"previous_response_id":%q,"input":"second"`, storedID)
		f.a.Always(down)
		f.expectErrorEvent(client.createResponse(`"previous_response_id":%q,"input":"third"`, second.getResponseID()), 503, "")
		f.expectRequests(3, 0)
		f.expectContains(f.a.Last().Body, `"previous_response_id":"`+storedID+`"`, "second", "third")
	})
}

func TestWebSocket_NeverShortensHistory(t *testing.T) {
	const continuation = `"store":false,"previous_response_id":%q,"input":"next"`
	runWebSocketScenario(t, func(f *fixture) {
		f.setup.MemoryLimit = 8 << 20
		f.startSidecar(f.formatChain())
		warmUp := f.connectWebSocket().createResponse(`"generate":false,"input":"text"`)
		f.expectErrorEvent(f.connectWebSocket().createResponse(continuation, warmUp.getResponseID()), 400, "previous_response_not_found")

		// The histories of idle sockets fill their share of the budget.
		large := strings.Repeat("x", 200<<10)
		for range 7 {
			f.connectWebSocket().createResponse(`"generate":false,"input":%q`, large)
		}
		client := f.connectWebSocket()
		unstored := client.createResponse(`"store":false,"input":%q`, large)
		f.expectCompleted(unstored, f.a)
		f.expectErrorEvent(client.createResponse(continuation, unstored.getResponseID()), 400, "previous_response_not_found")
		f.expectRequests(1, 0)

		stored := client.createResponse(`"input":%q`, large)
		f.expectCompleted(client.createResponse(continuation, stored.getResponseID()), f.a)
		f.expectContains(f.a.Last().Body, stored.getResponseID())
	})
}

func TestWebSocket_ClosesOnEventLargerThanBudget(t *testing.T) {
	runWebSocketScenario(t, func(f *fixture) {
		f.setup.MemoryLimit = 4 << 20
		f.startSidecar(f.formatChain())
		client := f.connectWebSocket()
		f.expectErrorEvent(client.createResponse(`"input":%q`, strings.Repeat("x", 1<<20+1<<16)), 503, "server_error")
		time.Sleep(time.Minute)
		f.expectNoLeaks()
	})
}

func TestWebSocket_ReportsFailureAndStaysUsable(t *testing.T) {
	for _, test := range []struct {
		step   fake.Step
		status int64
	}{
		{down, 503},
		{fake.Step{Fault: fake.HTML}, 502},
		{fake.Step{Fault: fake.Cut, After: 2}, 500},
		{fake.Step{Fault: fake.Truncate, After: 2}, 500},
	} {
		runWebSocketScenario(t, func(f *fixture) {
			f.startSidecar(f.formatSingleProvider(), noRetries)
			f.a.Next(healthy, test.step)
			client := f.connectWebSocket()
			previousID := client.createResponse(`"store":false,"input":"first"`).getResponseID()
			failed := client.createResponse(`"store":false,"previous_response_id":%q,"input":"rejected"`, previousID)
			f.expectErrorEvent(failed, test.status, "")
			f.expect(failed.Get("error.headers.x-llm-resilience-outcome").Str == "failed", "the outcome is not in %s", failed.Raw)
			f.expectMetric(1, "requests_total", "outcome=failed")

			f.expectCompleted(client.createResponse(`"store":false,"previous_response_id":%q,"input":"second"`, previousID), f.a)
			f.expect(gjson.Get(f.a.Last().Body, "input.#").Int() == 3, "expected 3 input items in %s", f.a.Last().Body)
		})
	}
}

func TestWebSocket_RunsLanesConcurrentlyAndEachInOrder(t *testing.T) {
	runWebSocketScenario(t, func(f *fixture) {
		f.startSidecar(f.formatChain())
		f.a.Next(fake.Step{Delay: fake.Seconds(5)})
		client := f.connectWebSocket()
		slowLane, err := client.conn.Lane("slow")
		check.NoError(f.T, err)
		client.startResponse(`"stream_id":"slow","input":"first"`)
		client.startResponse(`"stream_id":"slow","input":"queued"`)
		synctest.Wait()
		f.expectCompleted(client.createResponse(`"input":"default lane"`), f.a)
		f.expectRequests(2, 0)
		for range 2 {
			response, err := slowLane.FinalResponse(f.Context())
			check.NoError(f.T, err)
			f.expect(response.OutputText() == f.a.Text(), "the lane got %q", response.OutputText())
		}
		f.expectContains(f.a.Last().Body, "queued")
	})
}

func TestWebSocket_SendsKeepAlivesWhileBuffering(t *testing.T) {
	runWebSocketScenario(t, func(f *fixture) {
		f.startSidecar(f.formatChain(), buffered)
		f.a.Next(fake.Step{Interval: fake.Seconds(10)})
		client := f.connectWebSocket()
		client.startResponse(`"input":"first"`)
		event, err := client.conn.Recv(f.Context())
		f.expect(err == nil && event.Type == "keepalive", "the first event is %q, with error %v", event.Type, err)
		f.expectCompleted(client.readResult(), f.a)
	})
}

func TestWebSocket_CancelsCallOnDisconnect(t *testing.T) {
	runWebSocketScenario(t, func(f *fixture) {
		f.startSidecar(f.formatChain())
		f.a.Next(healthy, fake.Step{Fault: fake.Drip})
		client := f.connectWebSocket()
		client.createResponse(`"input":"first"`)
		client.startResponse(`"input":"endless"`)
		client.startResponse(`"input":"queued"`)
		time.Sleep(3 * time.Second)
		client.conn.Abort()
		f.expectMetric(1, "requests_total", "outcome=cancelled")
		f.expectRequests(2, 0)
		f.expectNoLeaks()
	})
}

func TestWebSocket_RejectsUnsupportedEvents(t *testing.T) {
	runWebSocketScenario(t, func(f *fixture) {
		f.startSidecar(f.formatChain())
		client := f.connectWebSocket()
		client.sendEvent(`{"type":"content_part_buffer.delete","buffer_id":"buffer_1"}`)
		rejection := client.readResult()
		f.expectErrorEvent(rejection, 400, "unsupported_event")
		f.expectContains(rejection.Raw, "X-LLM-Resilience-WebSocket: passthrough")
		f.expectErrorEvent(client.createResponse(`"background":true,"input":"text"`), 400, "unsupported_parameter")

		client.sendEvent(`{"type":"response.steer","previous_response_id":"resp_1","input":"Be brief."}`)
		f.expectContains(client.readResult().Raw, "response.steer.failed", "steering_not_supported", "Be brief.")
		f.expectCompleted(client.createResponse(`"input":"text"`), f.a)
	})
}

func TestWebSocket_DeclinesOnlyCodexAndWebPages(t *testing.T) {
	runWebSocketScenario(t, func(f *fixture) {
		f.startSidecar(f.formatChain())
		for userAgent, expected := range map[string]int{
			"codex_exec/0.177.4 (Debian 12.0.0; x86_64)": http.StatusUpgradeRequired,
			"Agents/JavaScript 0.20.0":                   http.StatusSwitchingProtocols,
		} {
			status := f.getUpgradeStatus("User-Agent", userAgent)
			f.expect(status == expected, "%s got status %d, expected %d", userAgent, status, expected)
		}
		f.expectMetric(0, "requests_total")
		f.expectAbsent("the log", f.sidecar.Log(), "WARN")
		status := f.getUpgradeStatus("Origin", "https://example.com")
		f.expect(status == http.StatusForbidden, "a foreign Origin got status %d", status)
		f.expectRequests(0, 0)
	})
}

func TestWebSocket_DrainsAtShutdown(t *testing.T) {
	runWebSocketScenario(t, func(f *fixture) {
		f.startSidecar(f.formatChain())
		f.a.Next(fake.Step{Interval: fake.Seconds(1)}, fake.Step{Fault: fake.Drip})
		idle, finite, endless := f.connectWebSocket(), f.connectWebSocket(), f.connectWebSocket()
		for _, client := range []*webSocketClient{finite, endless} {
			client.startResponse(`"input":"text"`)
			synctest.Wait()
		}
		go f.sidecar.Stop()
		_, err := idle.conn.Recv(f.Context())
		f.expect(err != nil, "the idle socket is still open")
		f.expectMetric(0, "requests_total")
		f.expectCompleted(finite.readResult(), f.a)
		f.expectErrorEvent(endless.readResult(), 500, "")
		f.expectNoLeaks()
	})
}

func TestWebSocket_ReadsOutputOfCompatibleServers(t *testing.T) {
	const (
		message   = `{"id":"msg_1","type":"message","role":"assistant","content":[{"type":"output_text","text":"earlier output"}]}`
		reasoning = `{"id":"rs_1","type":"reasoning","summary":[]}`
		body      = `{"id":"resp_1","object":"response","status":"completed","output":[%s]}`
		stream    = "data: {\"type\":\"response.output_item.done\",\"item\":%s}\n\ndata: {\"type\":\"response.completed\",\"response\":" + body + "}\n\n"
	)
	for _, test := range []struct {
		raw           fake.Raw
		isHistoryKept bool
	}{
		{fake.Raw{ContentType: "application/json", Body: fmt.Sprintf(body, message)}, true},
		{fake.Raw{ContentType: "text/event-stream", Body: fmt.Sprintf(stream, message, ""), Chunk: 7}, true},
		{fake.Raw{ContentType: "text/event-stream", Body: fmt.Sprintf(stream, message, reasoning+","+message)}, false},
	} {
		runWebSocketScenario(t, func(f *fixture) {
			f.startSidecar(f.formatSingleProvider())
			f.a.Next(fake.Step{Raw: &test.raw})
			client := f.connectWebSocket()
			f.expectContains(client.createResponse(`"store":false,"input":"first"`).Raw, "response.completed", "resp_1")
			second := client.createResponse(`"store":false,"previous_response_id":"resp_1","input":"second"`)
			if test.isHistoryKept {
				f.expectContains(f.a.Last().Body, "first", message, "second")
			} else {
				f.expectErrorEvent(second, 400, "previous_response_not_found")
			}
		})
	}
}
