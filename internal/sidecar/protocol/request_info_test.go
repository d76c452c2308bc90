package protocol

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestReadRequestInfo_ReadsEachAPI(t *testing.T) {
	for _, test := range []struct {
		name, body string
		path       PathParams
		expected   RequestInfo
	}{
		{"last keys", `{"messages":[{"model":"no","content":"\"stream\":false"}],"model":"m","stream":true}`, PathParams{}, RequestInfo{PathParams: PathParams{"m", true}}},
		{"escapes", `{"mod\u0065l":"org\/m","max_completion_tokens":7}`, PathParams{}, RequestInfo{Model: "org/m", MaxOutputTokens: 7}},
		{"Azure", `{"model":null}`, PathParams{Model: "d"}, RequestInfo{Model: "d"}},
		{"Gemini", `{"generationConfig":{"maxOutputTokens":9}}`, PathParams{"g", true}, RequestInfo{PathParams: PathParams{"g", true}, MaxOutputTokens: 9}},
		{"Responses", `{"previous_response_id":"resp_1"}`, PathParams{}, RequestInfo{PreviousResponseID: "resp_1"}},
	} {
		if got, err := ReadRequestInfo(test.path, []byte(test.body)); err != nil || got != test.expected {
			t.Errorf("%s: got %+v and error %v, expected %+v", test.name, got, err, test.expected)
		}
	}
}

func FuzzReadRequestInfo_MatchesDecoder(f *testing.F) {
	f.Add(`{"model":"a","stream":true,"model":"b","max_tokens":1e400}`)
	f.Add(`{"generationConfig":[{"maxOutputTokens":"x"}],"stream":"true","model":{}}`)
	f.Fuzz(func(t *testing.T, body string) {
		got, err := ReadRequestInfo(PathParams{}, []byte(body))
		var expected map[string]any
		if err != nil || json.Unmarshal([]byte(body), &expected) != nil || !utf8.ValidString(body) || strings.Contains(strings.ToLower(body), `\ud`) {
			return
		}
		if model, _ := expected["model"].(string); got.Model != model || got.Stream != (expected["stream"] == true) {
			t.Fatalf("got %+v from %v", got, expected)
		}
	})
}
