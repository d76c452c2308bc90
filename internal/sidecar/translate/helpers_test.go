package translate_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/llm-resilience/operator/internal/provider"
	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
	"github.com/llm-resilience/operator/internal/sidecar/translate"
	"github.com/llm-resilience/operator/test/fakeprovider"
)

const (
	chat      = protocol.Chat
	responses = protocol.Responses
	messages  = protocol.Messages
	gemini    = protocol.Gemini
)

var apis = []protocol.API{chat, responses, messages, gemini}

// testModels lists, for each API, models whose rules differ. The first rejects the least.
var testModels = map[protocol.API][]string{
	chat:      {"gpt-4o", "o3", "gpt-5", "gpt-5.2", "gpt-5.6-sol"},
	responses: {"gpt-4o", "o3", "gpt-5", "gpt-5.2", "gpt-5.6-sol"},
	messages:  {"claude-sonnet-4-5", "claude-opus-4-6", "claude-opus-4-8", "claude-sonnet-5", "claude-fable-5"},
	gemini:    {"gemini-3-flash", "gemini-2.5-flash", "gemini-2.5-pro", "gemini-2.0-flash"},
}

// newDestination returns a fallback that accepts another API's calls in api. Chat's is Azure, which accepts
// Responses calls as Chat, so a Chat caller reaches Responses only through a model that needs it.
func newDestination(api protocol.API, model string) translate.Destination {
	types := map[protocol.API]provider.Type{
		chat: provider.AzureOpenAI, responses: provider.OpenAI, messages: provider.Anthropic, gemini: provider.Gemini,
	}
	return translate.Destination{Type: types[api], Model: model}
}

func newRequest(api protocol.API, body string) translate.Request {
	return translate.Request{API: api, Body: []byte(body), Model: "original-model", Stream: gjson.Get(body, "stream").Bool()}
}

// prepareIn is Prepare with the target's API forced.
func prepareIn(api protocol.API, model string, r translate.Request) (*translate.Translation, error) {
	return translate.PrepareIn(api, r, newDestination(api, model))
}

func joinBody(translation *translate.Translation) string {
	return string(bytes.Join(translation.Body, nil))
}

type fatalReporter interface {
	Helper()
	Fatalf(format string, args ...any)
}

// requireValid returns the body that a translation sends, which the vendor must take.
func requireValid(t fatalReporter, model string, translation *translate.Translation, err error) string {
	t.Helper()
	if err != nil {
		t.Fatalf("%s: %v", model, err)
	}
	if err := fakeprovider.Validate(fakeprovider.API(translation.API), model, []byte(joinBody(translation))); err != nil {
		t.Fatalf("%s on %s rejects: %v\n%.3000s", model, translation.API, err, joinBody(translation))
	}
	return joinBody(translation)
}

func getSkipReason(err error) string {
	if ineligible, ok := errors.AsType[*ir.IneligibleError](err); ok {
		return ineligible.Reason
	}
	return ""
}

// formatMinimalRequest is the smallest request of an API, with more members.
func formatMinimalRequest(api protocol.API, more string) string {
	if more != "" {
		more = "," + more
	}
	return map[protocol.API]string{
		chat:      `{"model":"m","messages":[{"role":"user","content":"Hi"}]`,
		responses: `{"model":"m","input":"Hi"`,
		messages:  `{"model":"m","max_tokens":100,"messages":[{"role":"user","content":"Hi"}]`,
		gemini:    `{"contents":[{"role":"user","parts":[{"text":"Hi"}]}]`,
	}[api] + more + "}"
}

// paths maps gjson paths to the JSON that is expected there; empty for nothing.
type paths map[string]string

func (expected paths) check(t *testing.T, body string) {
	t.Helper()
	for path, value := range expected {
		if got := gjson.Get(body, path).Raw; !equalJSON(got, value) {
			t.Errorf("%s is %s, expected %s\n%s", path, got, value, body)
		}
	}
}

func equalJSON(a, b string) bool {
	var x, y any
	return a == b || json.Unmarshal([]byte(a), &x) == nil && json.Unmarshal([]byte(b), &y) == nil && reflect.DeepEqual(x, y)
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

// splitEvents returns the data of a stream's events.
func splitEvents(stream string) []string {
	var all []string
	for line := range strings.Lines(stream) {
		if data, ok := strings.CutPrefix(line, "data:"); ok && !strings.Contains(data[:min(len(data), 8)], "[DONE]") {
			all = append(all, strings.TrimSpace(data))
		}
	}
	return all
}

// translateStream returns a stream in the caller's API. It overwrites each event, as a reader's buffer would.
func translateStream(translation *translate.Translation, upstream []string) (string, error) {
	stream := translation.NewStream(false)
	var out []byte
	for _, event := range upstream {
		data := []byte(event)
		var err error
		if out, err = stream.TranslateEvent(out, rawjson.NewValue(data)); err != nil {
			return string(out), err
		}
		clear(data)
	}
	out, err := stream.Finish(out)
	return string(out), err
}

// prepareBetween returns the plan of a small call from one API to another.
func prepareBetween(t fatalReporter, from, to protocol.API, stream bool) *translate.Translation {
	t.Helper()
	r := newRequest(from, formatMinimalRequest(from, map[protocol.API]string{chat: `"stream_options":{"include_usage":true}`}[from]))
	r.Stream = stream
	translation, err := prepareIn(to, testModels[to][0], r)
	requireValid(t, testModels[to][0], translation, err)
	return translation
}

// runAPIPairs runs a test for each ordered pair of different APIs.
func runAPIPairs(t *testing.T, test func(t *testing.T, from, to protocol.API)) {
	for _, from := range apis {
		for _, to := range apis {
			if from != to {
				t.Run(string(from)+" to "+string(to), func(t *testing.T) { test(t, from, to) })
			}
		}
	}
}
