package fakeprovider_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	fake "github.com/llm-resilience/operator/test/fakeprovider"
)

const chatPath = "/v1/chat/completions"

func post(handler http.Handler, path, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodPost, path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer key")
	request.Header.Set("Anthropic-Version", "2023-06-01")
	recorder := httptest.NewRecorder()
	handler.ServeHTTP(recorder, request)
	return recorder
}

func TestScripts_RunInOrderPerModel(t *testing.T) {
	handler := fake.New(fake.Options{Record: 2}).WithControl()
	post(handler, fake.ScriptPath, `{"steps":[{"status":500,"times":2},{}],"default":{"error":"RateLimit","retryAfter":"2s"}}`)
	post(handler, fake.ScriptPath, `{"model":"gpt-4.1","default":{"error":"ModelNotFound"}}`)

	var statuses []int
	for _, edits := range []string{``, `unknown=1`, `model="gpt-4.1"`, ``, ``, ``, ``} {
		statuses = append(statuses, post(handler, chatPath, applyEdits(t, fake.Chat, edits)).Code)
	}
	if expected := []int{500, 400, 404, 500, 200, 429, 429}; !slices.Equal(statuses, expected) {
		t.Errorf("got %v, expected %v", statuses, expected)
	}
	if log := post(handler, fake.RequestsPath, "").Body.String(); gjson.Get(log, "[count,requests.#]").Raw != "[7,2]" {
		t.Errorf("expected 7 requests counted and 2 kept, got %s", log)
	}
	post(handler, fake.ResetPath, "")
	if status := post(handler, chatPath, validBodies[fake.Chat]).Code; status != http.StatusOK {
		t.Errorf("after a reset: %d", status)
	}
}

func TestScript_RejectsUnknownFieldOrValue(t *testing.T) {
	for _, script := range []string{`{"step":[]}`, `{"default":{"fault":"cutt"}}`, `{"default":{"error":"Down"}}`, `{"default":{"delay":"soon"}}`} {
		if recorder := post(fake.New(fake.Options{}).WithControl(), fake.ScriptPath, script); recorder.Code != http.StatusBadRequest {
			t.Errorf("%s: %d", script, recorder.Code)
		}
	}
}

func TestThinking_AcceptedOnlyByIssuer(t *testing.T) {
	issuer, other := fake.New(fake.Options{Name: "issuer"}), fake.New(fake.Options{Name: "other"})
	issuer.Next(fake.Step{Thinking: "Hmm."})
	content := gjson.Get(post(issuer, "/v1/messages", validBodies[fake.Messages]).Body.String(), "content").Raw
	next := applyEdits(t, fake.Messages, `messages.3={"role":"assistant","content":`+content+`};messages.4={"role":"user","content":"And?"}`)

	if recorder := post(issuer, "/v1/messages", next); recorder.Code != http.StatusOK {
		t.Errorf("the issuer: %s", recorder.Body)
	}
	if recorder := post(issuer, "/v1/messages", strings.Replace(next, "Hmm.", "Aha.", 1)); recorder.Code != http.StatusBadRequest {
		t.Errorf("altered thinking: %s", recorder.Body)
	}
	if recorder := post(other, "/v1/messages", next); recorder.Code != http.StatusBadRequest {
		t.Errorf("another provider: %s", recorder.Body)
	}
}

func TestBench_StreamsConfiguredTokenCount(t *testing.T) {
	handler := fake.Bench{Tokens: 200, Flush: 10}.Handler()
	for path, body := range map[string]string{
		chatPath: `{"stream":true}`, "/v1/messages": `{"stream": true}`, "/v1beta/models/m:streamGenerateContent": `{}`,
	} {
		if tokens := strings.Count(post(handler, path, body).Body.String(), `"token "`); tokens != 200 {
			t.Errorf("%s: %d tokens", path, tokens)
		}
	}
	if body := post(handler, chatPath, `{"stream":false}`).Body.String(); gjson.Get(body, "object").Str != "chat.completion" {
		t.Errorf("not streamed: %s", body)
	}
}
