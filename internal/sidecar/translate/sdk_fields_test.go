package translate_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	openai "github.com/openai/openai-go/v4"
	openairesponses "github.com/openai/openai-go/v4/responses"
	"google.golang.org/genai"

	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/translate"
)

// An SDK upgrade that adds a request field fails this test until the API's reader translates it, drops it as
// optional, or rejects it with a reason of its own.
func TestSDKFields_EachHasDecision(t *testing.T) {
	for _, test := range []struct {
		api     protocol.API
		params  reflect.Type
		wrapper string
	}{
		{chat, reflect.TypeFor[openai.ChatCompletionNewParams](), "$"},
		{responses, reflect.TypeFor[openairesponses.ResponseNewParams](), "$"},
		{messages, reflect.TypeFor[anthropic.MessageNewParams](), "$"},
		{messages, reflect.TypeFor[anthropic.BetaMessageNewParams](), "$"},
		{messages, reflect.TypeFor[anthropic.BetaOutputConfigParam](), `"output_config":{$}`},
		{gemini, reflect.TypeFor[genai.GenerationConfig](), `"generationConfig":{$}`},
		{gemini, reflect.TypeFor[genai.GenerateContentConfig](), ""},
	} {
		fieldCount := 0
		for field := range test.params.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name == "" || name == "-" || name == "httpOptions" || name == "automaticContinuation" { // These two are not sent.
				continue
			}
			fieldCount++
			// Google's SDK sends some members of its config at the top level, and the rest in generationConfig.
			isKnown := test.wrapper == "" && (isKnownField(test.api, "$", name) || isKnownField(test.api, `"generationConfig":{$}`, name))
			if !isKnown && (test.wrapper == "" || !isKnownField(test.api, test.wrapper, name)) {
				t.Errorf("%s has the field %s, for which no decision exists", test.params, name)
			}
		}
		if fieldCount < 3 {
			t.Errorf("%s has only %d fields with JSON names", test.params, fieldCount)
		}
	}
	if isKnownField(chat, "$", "added_next_year") {
		t.Error("an unknown field is not detected")
	}
}

func isKnownField(api protocol.API, wrapper, name string) bool {
	_, err := translate.Read(newRequest(api, formatMinimalRequest(api, strings.Replace(wrapper, "$", `"`+name+`":true`, 1))))
	ineligible, isRejected := errors.AsType[*ir.IneligibleError](err)
	return !isRejected || ineligible.Reason != ir.UnknownField
}

func TestSkip_NamesFieldWithoutContent(t *testing.T) {
	for _, test := range []struct {
		from, to       protocol.API
		body, expected string
	}{
		{chat, messages, formatMinimalRequest(chat, `"n":2`), "n"},
		{chat, messages, formatMinimalRequest(chat, `"guided_regex":"a"`), "guided_regex"},
		{chat, messages, formatMinimalRequest(chat, `"secret plan":1`), "(unprintable)"},
		{chat, messages, formatMinimalRequest(chat, `"temperature":"hot"`), "temperature"},
		{chat, messages, formatMinimalRequest(chat, `"response_format":{"type":"json_object"}`), "response_format"},
		{chat, gemini, formatRequestWithPart(chat, `{"type":"secret"}`), "messages[].content[].type"},
		{responses, responses, formatMinimalRequest(responses, `"previous_response_id":"resp_1"`), "previous_response_id"},
		{responses, chat, `{"input":[{"type":"compaction","encrypted_content":"x"}]}`, "input[].compaction"},
		{responses, messages, formatMinimalRequest(responses, `"tools":[{"type":"web_search"}]`), "tools[].type"},
		{messages, chat, formatRequestWithPart(messages, `{"type":"document","source":{"type":"url","url":"https://example.com/a.pdf"}}`), "messages"},
		{gemini, chat, formatMinimalRequest(gemini, `"generationConfig":{"candidateCount":2}`), "generationConfig.candidateCount"},
		{gemini, chat, formatMinimalRequest(gemini, `"tools":[{"googleSearch":{}}]`), "tools[].googleSearch"},
	} {
		_, err := prepareIn(test.to, testModels[test.to][0], newRequest(test.from, test.body))
		if ineligible, ok := errors.AsType[*ir.IneligibleError](err); !ok || ineligible.Field != test.expected {
			t.Errorf("%s to %s: %v, expected the field %s", test.body, test.to, err, test.expected)
		}
	}
}
