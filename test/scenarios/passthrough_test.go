package scenarios_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"

	fake "github.com/llm-resilience/operator/test/fakeprovider"
	"github.com/llm-resilience/operator/test/sidecartest"
)

func TestPassthrough_GoesOnlyToOriginalDestination(t *testing.T) {
	paths := map[string][]string{
		"Chat":      {"GET /v1/models", "POST /v1/files", "POST /v1/batches", "DELETE /v1/files/a%2Fb?x=1&y=%20"},
		"Responses": {"GET /v1/responses/resp_1", "POST /v1/responses/resp_1/cancel"},
		"Messages":  {"GET /v1/models", "POST /v1/messages/count_tokens", "POST /v1/messages/batches", "HEAD /api/hello"},
		"Gemini":    {"GET /v1beta/models", "POST /v1beta/models/gemini-3-flash-preview:countTokens", "POST /upload/v1beta/files"},
		"Azure":     {"GET /openai/models?api-version=1", "POST /openai/deployments/voice/audio/speech?api-version=1"},
	}
	forEachNonStreaming(t, func(f *fixture) {
		f.startSidecar(f.formatChain(staticOnly))
		for _, line := range paths[f.sdk.Name] {
			method, path, _ := strings.Cut(line, " ")
			f.a.Reset()
			f.a.Next(healthy, fake.Step{Status: 500})
			r, got := f.sendRaw(method, path, "not JSON"), f.a.Last()
			f.expect(r.Status == 200 && r.Outcome() == "success", "%s: %v", line, r)
			same := got.Method == method && strings.TrimSuffix(got.Path+"?"+got.Query, "?") == path
			f.expect(same && got.Body == "not JSON" && got.Key == sidecartest.AppKey, "%s: A got %+v", line, got)

			r = f.sendRaw(method, path, "not JSON")
			f.expect(method != http.MethodPost || r.Status == 500 && f.a.Count() == 2, "%s: %d requests; %v", line, f.a.Count(), r)
		}
		f.expect(f.b.Count() == 0, "B got %d requests", f.b.Count())
	})
}

func TestPassthrough_SharedPathGoesToCallersVendor(t *testing.T) {
	runScenario(t, sidecartest.Chat, false, func(f *fixture) {
		f.startSidecar(`providers: [{name: a, type: OpenAI, baseURL: "$a/v1"}, {name: b, type: Anthropic, baseURL: "$b", ` + formatAuth("b") + `}]`)
		f.expectContains(f.sendRaw(http.MethodGet, "/v1/models", "").Body, f.a.Text())
		f.sdk = sidecartest.Messages
		f.expectContains(f.sendRaw(http.MethodGet, "/v1/models", "").Body, f.b.Text())
		f.expectAbsent("B's request", dumpRequest(f.b.Last()), sidecartest.AppKey)
	})
}

func TestPassthrough_UploadIsNotBuffered(t *testing.T) {
	runScenario(t, sidecartest.Chat, false, func(f *fixture) {
		arrived := make(chan int64, 1)
		f.network.Serve("a", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			first, _ := io.CopyN(io.Discard, r.Body, 1<<20)
			arrived <- first
			rest, _ := io.Copy(io.Discard, r.Body)
			fmt.Fprint(w, first+rest)
		}))
		f.startSidecar(f.formatSingleProvider())
		body, upload := io.Pipe()
		go func() {
			_, _ = upload.Write(make([]byte, 2<<20))
			synctest.Wait()
			f.expect(len(arrived) == 1 && f.sidecar.BufferedBytes() == 0, "the upload is delayed: %d bytes buffered", f.sidecar.BufferedBytes())
			_ = upload.Close()
		}()
		response, err := f.network.HTTPClient().Post(f.sidecar.URL+"/v1/files", "application/octet-stream", body)
		if err != nil {
			f.Fatal(err)
		}
		size, _ := io.ReadAll(response.Body)
		f.expect(string(size) == fmt.Sprint(2<<20), "the provider got %s bytes", size)
	})
}

func TestPassthrough_StreamIsRelayedIncrementally(t *testing.T) {
	runScenario(t, sidecartest.Chat, false, func(f *fixture) {
		f.startSidecar(f.formatSingleProvider())
		f.a.Always(fake.Step{Raw: &fake.Raw{ContentType: "audio/mpeg", Body: "some sound", Chunk: 2}})
		// The first byte races the end of the request, so one call proves little.
		for range 50 {
			r := f.sendRaw(http.MethodPost, "/v1/audio/speech", `{"input":"Hello"}`)
			f.expect(r.Body == "some sound" && r.ConnectionErr == nil, "%v, connection error %v", r, r.ConnectionErr)
		}
	})
}

func TestWebSocket_UsesPolicyKeyAndIgnoresTimeouts(t *testing.T) {
	runScenario(t, sidecartest.Responses, false, func(f *fixture) {
		f.network.Serve("b", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			conn, err := websocket.Accept(w, r, nil)
			if err != nil {
				return
			}
			defer func() { _ = conn.CloseNow() }()
			if kind, message, err := conn.Read(r.Context()); err == nil {
				_ = conn.Write(r.Context(), kind, fmt.Appendf(nil, "%s %s %s", r.URL, r.Header.Get("Authorization"), message))
			}
		}))
		f.startSidecar("providers: ["+f.formatProvider("b", formatAuth("b"))+"]", "timeouts: {completion: 1s, firstToken: 1s, streamIdle: 1s}")
		for path, header := range map[string]http.Header{"/v1/realtime?model=voice": nil, "/v1/responses": {"X-Llm-Resilience-Websocket": {"passthrough"}}} {
			conn, _, err := websocket.Dial(f.Context(), f.sidecar.URL+path, &websocket.DialOptions{HTTPClient: f.network.HTTPClient(), HTTPHeader: header})
			if err != nil {
				f.Fatal(err)
			}
			time.Sleep(time.Hour)
			f.expect(conn.Write(f.Context(), websocket.MessageText, []byte("hello")) == nil, "the socket was closed")
			_, echo, err := conn.Read(f.Context())
			f.expect(string(echo) == path+" Bearer "+keyOfB+" hello", "got %q, %v", echo, err)
			_ = conn.CloseNow()
		}
	})
}
