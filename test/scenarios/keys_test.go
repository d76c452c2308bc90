package scenarios_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	fake "github.com/llm-resilience/operator/test/fakeprovider"
	"github.com/llm-resilience/operator/test/sidecartest"
)

func dumpRequest(request fake.Request) string {
	return fmt.Sprint(request.Path, request.Query, request.Header, request.Body)
}

func TestAppKeyAndHeaders_GoOnlyToOriginalDestination(t *testing.T) {
	private := map[string]string{"Openai-Organization": "org-private", "Openai-Project": "proj-private", "X-Goog-User-Project": "gcp-private", "Cookie": "session=private", "X-Gateway-Token": "private"}
	forEachCall(t, func(f *fixture) {
		f.startSidecar(f.formatChain())
		f.a.Always(down)
		f.expectResponse(f.sendPrompt(prompt{Header: private}), f.b)
		for name, value := range private {
			f.expect(f.a.Last().Header.Get(name) == value, "A did not get %s", name)
		}
		f.expect(f.a.Last().Key == sidecartest.AppKey, "A got the key %q", f.a.Last().Key)
		f.expectAbsent("B's request", dumpRequest(f.b.Last()), sidecartest.AppKey, "private")
		f.expectAbsent("A's request", dumpRequest(f.a.Last()), keyOfB)
	})
}

func TestFallback_WithoutAuthGetsNoKey(t *testing.T) {
	forEachNonStreaming(t, func(f *fixture) {
		f.b = f.network.StartProvider(fake.Options{Name: "b", Compatible: true})
		f.startSidecar(strings.Replace(f.formatChain(), formatAuth("b")+", ", "", 1))
		f.a.Always(down)
		f.expectResponse(f.sendRequest(), f.b)
		f.expectAbsent("B's request", dumpRequest(f.b.Last()), sidecartest.AppKey)
	})
}

func TestGeminiQueryKey_GoesOnlyToOriginalDestination(t *testing.T) {
	runScenario(t, sidecartest.Gemini, false, func(f *fixture) {
		f.startSidecar(f.formatChain(cacheOnly))
		body, path := f.sendRequest().Sent, f.a.Last().Path
		f.a.Always(down)
		r := f.sendRaw(http.MethodPost, path+"?key=query-key", body, "X-Goog-Api-Key", "")
		f.expect(r.Status == 200 && f.a.Last().Key == "query-key", "A got the key %q; %v", f.a.Last().Key, r)
		f.expectAbsent("B's request", dumpRequest(f.b.Last()), "query-key")

		f.b.Always(fake.Step{Fault: fake.Reset})
		r = f.sendRaw(http.MethodPost, path+"?key=other-query-key", body, "X-Goog-Api-Key", "")
		f.expect(r.Outcome() == "failed", "another key got %v", r)
		synctest.Wait()
		f.expectAbsent("the log", f.sidecar.Log(), "query-key")
	})
}

func TestAuth_ReplacesAppKeyAndRotatesLive(t *testing.T) {
	forEachCall(t, func(f *fixture) {
		spec := joinLines("providers: ["+f.formatProvider("a", formatAuth("a"))+"]", "circuitBreaker: {failureThreshold: 1}")
		f.setup.Secrets["keys/a"] = "old-key\n"
		f.startSidecar(spec)
		f.a.Next(fake.Step{Error: fake.Auth})
		f.sendRequest()
		f.expect(f.a.Last().Key == "old-key", "A got the key %q", f.a.Last().Key)
		f.expectAbsent("A's request", dumpRequest(f.a.Last()), sidecartest.AppKey)
		f.expectBreaker("a", "open")

		f.sidecar.WriteSecret("keys/a", "  new-key\r\n")
		f.sidecar.Reload(spec)
		f.expectResponse(f.sendRequest(), f.a)
		f.expect(f.a.Last().Key == "new-key", "A got the key %q", f.a.Last().Key)
		f.expectBreaker("a", "closed")
		f.expect(len(f.sidecar.FetchStatus().KeyFailures) == 0, "a key that was replaced is still reported: %+v", f.sidecar.FetchStatus().KeyFailures)
	})
}

func TestMissingKey_MakesProviderUnavailableUntilCreated(t *testing.T) {
	forEachNonStreaming(t, func(f *fixture) {
		clear(f.setup.Secrets)
		f.startSidecar(f.formatChain(), noRetries)
		f.expectResponse(f.sendRequest(), f.a)
		f.a.Always(down)
		f.expectRelayed(f.sendRequest(), down)
		f.expectRequests(2, 0)
		unavailable := f.sidecar.FetchStatus().Unavailable
		f.expect(len(unavailable) == 1 && unavailable[0].Provider == "b", "unavailable: %+v", unavailable)

		f.sidecar.WriteSecret("keys/b", keyOfB)
		f.sidecar.Reload(f.formatChain())
		f.expectResponse(f.sendRequest(), f.b)
	})
}

func TestStatus_ReportsRejectedKeyUntilSuccess(t *testing.T) {
	forEachCall(t, func(f *fixture) {
		f.startSidecar(f.formatChain())
		for _, cause := range []fake.Cause{fake.Auth, fake.Quota} {
			f.a.Next(fake.Step{Error: cause})
			f.sendRequest()
			failures := f.sidecar.FetchStatus().KeyFailures
			f.expect(len(failures) == 1 && failures[0].Provider == "a" && string(failures[0].Class) == string(cause), "key failures: %+v", failures)
			f.sendRequest()
			synctest.Wait()
			f.expect(len(f.sidecar.FetchStatus().KeyFailures) == 0, "key failures after a success: %+v", f.sidecar.FetchStatus().KeyFailures)
		}
		f.expect(f.sidecar.FetchStatus().Calls == 4, "calls: %d", f.sidecar.FetchStatus().Calls)
	})
}

func TestTelemetry_OmitsKeysPromptsAndResponses(t *testing.T) {
	const secret = "my diagnosis"
	forEachCall(t, func(f *fixture) {
		echo := "Invalid input " + secret + " with key " + sidecartest.AppKey
		f.declareBaseURL("app", strings.Replace(f.network.RefuseConnections("gone"), "//", "//user:url-password@", 1)+"/url-token"+f.sdk.Path)
		f.startSidecar(f.formatChain(cacheOnly), "timeouts: {completion: 5s, firstToken: 5s}", "circuitBreaker: {failureThreshold: 7}")
		var headers []http.Header
		for _, step := range []fake.Step{
			{Text: secret}, {Status: 400, Message: echo}, {Error: fake.Auth, Message: echo}, {Status: 500, Message: echo},
			{Fault: fake.ErrorEvent, After: 1, Message: echo}, {Fault: fake.Corrupt, Text: secret}, {Fault: fake.Reset}, silent,
			{Raw: &fake.Raw{ContentType: "text/plain", Body: echo}},
		} {
			f.a.Always(step)
			f.b.Always(step)
			headers = append(headers, f.sendPrompt(prompt{Text: secret}).Header)
		}
		own := f.sendFromContainer("app")
		synctest.Wait()
		for where, text := range map[string]string{
			"the log": f.sidecar.Log(), "the metrics": f.sidecar.Get("/metrics"), "the status": f.sidecar.Get("/status"),
			"the headers": fmt.Sprint(headers), "the sidecar's own error": fmt.Sprint(own.Header, own.Body),
		} {
			f.expectAbsent(where, text, "diagnosis", sidecartest.AppKey, keyOfB, "url-password", "url-token")
		}
	})
}

func TestTenants_SharingKeyHaveOwnCacheAndBreaker(t *testing.T) {
	for _, header := range []string{"Anthropic-Workspace-Id", "Anthropic-User-Profile-Id"} {
		for _, provider := range []string{"name: a", "name: a, " + formatAuth("b")} {
			runScenario(t, sidecartest.Messages, false, func(f *fixture) {
				f.startSidecar(strings.Replace(f.formatChainOf([]string{"{provider: a}"}, cacheOnly), "name: a", provider, 1), openAtOnce)
				sendAs := func(tenant string) callResult { return f.sendPrompt(prompt{Header: map[string]string{header: tenant}}) }
				f.a.Next(healthy, fake.Step{Error: fake.Quota})
				sendAs("one")
				f.expectRelayed(sendAs("two"), fake.Step{Error: fake.Quota})
				f.expectResponse(sendAs("one"), f.a)
			})
		}
	}
}

func TestRetry_UsesKeyRotatedDuringBackoff(t *testing.T) {
	forEachCall(t, func(f *fixture) {
		spec := "providers: [" + f.formatProvider("a", formatAuth("a")) + "]"
		f.setup.Secrets["keys/a"] = "old-key"
		f.startSidecar(spec)
		f.a.Next(down)
		waitForResult := f.sendAsync()
		synctest.Wait()
		f.sidecar.WriteSecret("keys/a", "new-key")
		f.sidecar.Reload(spec)
		f.expectResponse(waitForResult(), f.a)
		f.expect(f.a.Last().Key == "new-key", "the retry sent %q", f.a.Last().Key)
	})
}

func TestLog_OmitsPromptEchoedAsInvalidHTTP(t *testing.T) {
	for _, prefix := range []string{"", "HTTP/1.1 200 OK\r\n", "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n"} {
		runScenario(t, sidecartest.Chat, false, func(f *fixture) {
			f.network.Serve("a", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				conn, _, _ := http.NewResponseController(w).Hijack()
				_, _ = io.WriteString(conn, prefix+"my-diagnosis\r\n\r\n")
				_ = conn.Close()
			}))
			f.startSidecar(f.formatSingleProvider(), noRetries)
			r := f.sendRequest()
			if response, err := f.network.HTTPClient().Get(f.sidecar.URL + "/v1/models"); err == nil {
				_ = response.Body.Close()
			}
			synctest.Wait()
			f.expect(r.Status == 502, "%v", r)
			f.expectAbsent("the log and the error", f.sidecar.Log()+r.Body, "diagnosis")
		})
	}
}
