package translate_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/llm-resilience/operator/internal/provider"
	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/translate"
	"github.com/llm-resilience/operator/test/recordings"
)

func newRecordedRequest(e recordings.Exchange) translate.Request {
	return translate.Request{API: protocol.API(e.API()), Body: e.Request, Model: e.Model(), Stream: e.IsStreamed()}
}

func TestRecordings_ReachOriginalModelUnchanged(t *testing.T) {
	for _, e := range recordings.Load(t) {
		translation, err := translate.Prepare(newRecordedRequest(e), translate.Destination{Type: provider.Anthropic, IsOriginalProvider: true, IsOriginalModel: true, MaxOutputTokens: 1 << 30})
		if err != nil || translation.IsTranslated() || joinBody(translation) != string(e.Request) {
			t.Errorf("%s was changed: %v", e.ID, err)
		}
	}
}

// With -v it logs the figures of docs/cross-vendor.md.
func TestRecordings_TranslateOrGiveReason(t *testing.T) {
	tally := map[string]int{}
	for _, e := range recordings.Load(t) {
		r := newRecordedRequest(e)
		tally[fmt.Sprintf("%s: all", r.API)]++
		for _, to := range apis {
			for i, model := range testModels[to] {
				translation, err := prepareIn(to, model, r)
				counted := i == 0 && to != r.API
				switch {
				case getSkipReason(err) != "":
					if counted {
						tally["skipped: "+getSkipReason(err)]++
					}
				case to != r.API:
					checkTextPreserved(t, e, requireValid(t, model, translation, err))
					if counted {
						tally[fmt.Sprintf("%s: to %s", r.API, to)]++
					}
				case e.Status == 200 && !e.IsCompatible():
					requireValid(t, model, translation, err)
				}
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(tally)) {
		t.Logf("%4d %s", tally[key], key)
	}
}

// checkTextPreserved wants every string of a request that reads like prose, reasoning aside, in its translation.
func checkTextPreserved(t *testing.T, e recordings.Exchange, translated string) {
	t.Helper()
	var all strings.Builder
	visitStrings(gjson.Parse(translated), func(text string) {
		all.WriteString(text)
		// Arguments and results may have become JSON inside a string.
		if gjson.Valid(text) {
			visitStrings(gjson.Parse(text), func(text string) { all.WriteString(text) })
		}
	})
	visitStrings(gjson.ParseBytes(e.Request), func(text string) {
		if strings.Contains(strings.TrimSpace(text), " ") && !gjson.Valid(text) && !strings.Contains(all.String(), text) {
			t.Errorf("%s loses %.80q", e.ID, text)
		}
	})
}

func visitStrings(value gjson.Result, visit func(string)) {
	if value.Type == gjson.String {
		visit(value.Str)
	}
	if value.Type != gjson.JSON || value.Get("thought").Bool() || value.Get("type").Str == "reasoning" {
		return
	}
	for key, member := range value.ForEach {
		if key.Str != "thinking" && !strings.HasPrefix(key.Str, "reasoning") {
			visitStrings(member, visit)
		}
	}
}

// notPlain marks a response that contains more than text and function calls, or is not a response yet.
var notPlain = regexp.MustCompile(`"type": ?"(server_tool_use|compaction|mcp_\w+|(web_search|file_search|code_interpreter|image_generation|tool_search|custom_tool)_call)"|` +
	`"(inlineData|executableCode|toolCall|images|audio)": ?[{\[]|"pause_turn"`)

func TestRecordings_ResponsesTranslate(t *testing.T) {
	translated, other := 0, 0
	for _, e := range recordings.Load(t) {
		if e.Status != 200 || slices.ContainsFunc(splitEvents(e.Response), func(data string) bool { return gjson.Get(data, "error").IsObject() }) {
			continue
		}
		plain := !notPlain.MatchString(e.Response) && !slices.Contains([]string{"queued", "in_progress"}, gjson.Get(e.Response, "status").Str)
		if plain {
			translated++
		} else {
			other++
		}
		t.Run(e.ID, func(t *testing.T) { checkResponse(t, e, plain) })
	}
	t.Logf("%d responses of text or calls, %d others", translated, other)
}

func checkResponse(t *testing.T, e recordings.Exchange, plain bool) {
	target := protocol.API(e.API())
	expected := decode(t, target, e.IsStreamed(), e.Response)
	for _, event := range splitEvents(e.Response) {
		// OpenAI's accumulator forgets the finish reason when OpenRouter sends a chunk after it.
		expected.Stop = cmp.Or(expected.Stop, gjson.Get(event, "choices.0.finish_reason").Str)
	}
	for _, caller := range apis {
		if caller == target {
			continue
		}
		got, err := translateResponse(prepareBetween(t, caller, target, e.IsStreamed()), e.IsStreamed(), e.Response)
		if !plain && (errors.Is(err, ir.ErrResponseContent) || errors.Is(err, ir.ErrResponseStop)) {
			continue
		}
		if err != nil {
			t.Fatalf("to %s: %v", caller, err)
		}
		reply := decode(t, caller, e.IsStreamed(), got)
		if expected.Usage.Input == 0 && strings.Contains(e.Response, "x_groq") {
			// The SDK does not look where Groq puts a stream's usage.
			expected.Usage = reply.Usage
		}
		checkSameResponse(t, reply, expected)
	}
}

func translateResponse(translation *translate.Translation, stream bool, response string) (string, error) {
	if stream {
		return translateStream(translation, splitEvents(response))
	}
	whole, err := translation.TranslateBody([]byte(response))
	return string(whole), err
}
