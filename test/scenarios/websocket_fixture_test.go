package scenarios_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/openai/openai-go/v4/option"
	"github.com/openai/openai-go/v4/responses"
	"github.com/tidwall/gjson"

	"github.com/llm-resilience/operator/test/check"
	"github.com/llm-resilience/operator/test/sidecartest"
)

// webSocketClient is a connection of OpenAI's Go SDK.
type webSocketClient struct {
	f    *fixture
	conn *responses.ResponseConnection
}

// webSocketResult is the events of one response.
type webSocketResult struct {
	// Result is the terminal event.
	gjson.Result

	text string
}

func (r webSocketResult) getResponseID() string { return r.Get("response.id").Str }

// plaintextTransport sends https requests as http.
type plaintextTransport struct{ next http.RoundTripper }

func (p plaintextTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.URL.Scheme = "http"
	return p.next.RoundTrip(request)
}

func runWebSocketScenario(t *testing.T, test func(*fixture)) {
	runScenario(t, sidecartest.Responses, true, test)
}

func (f *fixture) connectWebSocket() *webSocketClient {
	f.Helper()
	// As in sidecartest, the SDK is given https: over http it would not use the in-memory network.
	client := &http.Client{Transport: plaintextTransport{f.network.HTTPClient().Transport}}
	service := responses.NewResponseService(option.WithBaseURL(strings.Replace(f.sidecar.URL, "http://", "https://", 1)+"/v1"),
		option.WithAPIKey(sidecartest.AppKey), option.WithHTTPClient(client))
	conn, err := service.Connect(f.Context(), responses.ResponseConnectionOptions{})
	check.NoError(f.T, err)
	f.Cleanup(conn.Abort)
	return &webSocketClient{f, conn}
}

// getUpgradeStatus returns the status of a handshake with one header.
func (f *fixture) getUpgradeStatus(name, value string) int {
	f.Helper()
	options := &websocket.DialOptions{HTTPClient: f.network.HTTPClient(), HTTPHeader: http.Header{name: {value}}}
	conn, response, err := websocket.Dial(f.Context(), f.sidecar.URL+"/v1/responses", options)
	if response == nil {
		f.Fatal(err)
	}
	if err == nil {
		_ = conn.CloseNow()
	}
	return response.StatusCode
}

func (c *webSocketClient) sendEvent(event string) {
	c.f.Helper()
	check.NoError(c.f.T, c.conn.SendRaw(c.f.Context(), []byte(event)))
}

// startResponse sends a response.create event with the formatted members.
func (c *webSocketClient) startResponse(members string, args ...any) {
	c.f.Helper()
	c.sendEvent(fmt.Sprintf(`{"type":"response.create","model":%q,%s}`, c.f.sdk.Model, fmt.Sprintf(members, args...)))
}

func (c *webSocketClient) readResult() (result webSocketResult) {
	c.f.Helper()
	for {
		data, err := c.conn.RecvRaw(c.f.Context())
		check.NoError(c.f.T, err)
		switch result.Result = gjson.ParseBytes(data); result.Get("type").Str {
		case "response.output_text.delta":
			result.text += result.Get("delta").Str
		case "response.completed", "response.incomplete", "response.failed", "response.steer.failed", "error":
			return result
		}
	}
}

func (c *webSocketClient) createResponse(members string, args ...any) webSocketResult {
	c.f.Helper()
	c.startResponse(members, args...)
	return c.readResult()
}

func (f *fixture) expectCompleted(r webSocketResult, from sidecartest.Upstream) {
	f.Helper()
	f.expect(r.Get("type").Str == "response.completed" && r.text == from.Text(), "expected %q; got %q, then %s", from.Text(), r.text, r.Raw)
	f.expectContains(r.Get("headers.x-llm-resilience-target").Str, from.Name()+"/")
}

// expectErrorEvent accepts any error.code if code is empty.
func (f *fixture) expectErrorEvent(r webSocketResult, status int64, code string) {
	f.Helper()
	f.expect(r.Get("type").Str == "error" && r.Get("status").Int() == status && r.Get("error.message").Str != "" &&
		(code == "" || r.Get("error.code").Str == code), "expected an error with status %d and code %q; got %s", status, code, r.Raw)
}
