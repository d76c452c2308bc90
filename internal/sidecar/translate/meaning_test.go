package translate_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/translate"
)

func TestToolResult_StatusIsKeptOrSkipsTarget(t *testing.T) {
	formatRequest := func(member string) translate.Request {
		return newRequest(messages, `{"max_tokens":9,"messages":[{"role":"user","content":"Hi"},`+
			`{"role":"assistant","content":[{"type":"tool_use","id":"c","name":"f","input":{}}]},`+
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","content":"x",`+member+`}]}]}`)
	}
	for api, failureMark := range map[protocol.API]string{chat: "The tool call failed.", responses: "The tool call failed.", gemini: `"error":"x"`} {
		translation, err := prepareIn(api, testModels[api][0], formatRequest(`"status":"failed"`))
		if body := requireValid(t, testModels[api][0], translation, err); !strings.Contains(body, failureMark) {
			t.Errorf("%s is not told of the failure: %s", api, body)
		}
		for member, expected := range map[string]string{`"status":"running"`: ir.RunningTool, `"from_the_future":1`: ir.UnknownContent} {
			if _, err := prepareIn(api, testModels[api][0], formatRequest(member)); getSkipReason(err) != expected {
				t.Errorf("%s to %s: got %v, expected %q", member, api, err, expected)
			}
		}
	}
}

func TestUnknownMember_OfBlockOrItemSkipsTarget(t *testing.T) {
	for body, api := range map[string]protocol.API{
		`{"messages":[{"role":"user","content":[{"type":"text","text":"a","new":1}]}]}`:    chat,
		`{"messages":[{"role":"user","content":[{"type":"text","text":"b","new":1}]}]}`:    messages,
		`{"input":[{"role":"user","content":"a","new":1}]}`:                                responses,
		`{"input":[{"role":"user","content":[{"type":"input_text","text":"a","new":1}]}]}`: responses,
	} {
		if _, err := prepareIn(gemini, testModels[gemini][0], newRequest(api, body)); getSkipReason(err) != ir.UnknownContent {
			t.Errorf("%s: got %v", body, err)
		}
	}
}

func TestStructuredOutput_OmitsCommentary(t *testing.T) {
	formatItem := func(phase, text string) string {
		return `{"type":"message","phase":"` + phase + `","content":[{"type":"output_text","text":` + quote(text) + `}]}`
	}
	commentary, final := formatItem("commentary", "Let me think."), formatItem("final_answer", `{"a":1}`)
	response := `{"status":"completed","output":[` + commentary + "," + final + `]}`
	stream := []string{
		`{"type":"response.output_item.added","item":{"type":"message","phase":"commentary"}}`,
		`{"type":"response.output_text.delta","delta":"Let me think."}`,
		`{"type":"response.output_item.done","item":` + commentary + `}`,
		`{"type":"response.output_item.added","item":{"type":"message","phase":"final_answer"}}`,
		`{"type":"response.output_text.delta","delta":"{\"a\":1}"}`,
		`{"type":"response.done","response":` + response + `}`,
	}
	for format, expected := range map[string]string{`"response_format":{"type":"json_object"}`: `{"a":1}`, "": `Let me think.{"a":1}`} {
		translation, err := prepareIn(responses, testModels[responses][0], newRequest(chat, formatMinimalRequest(chat, format)))
		requireValid(t, testModels[responses][0], translation, err)
		whole, wholeErr := translation.TranslateBody([]byte(response))
		streamed, streamErr := translateStream(translation, stream)
		if err := errors.Join(wholeErr, streamErr); err != nil {
			t.Fatal(err)
		}
		if texts := []string{decode(t, chat, false, string(whole)).Text, decode(t, chat, true, streamed).Text}; texts[0] != expected || texts[1] != expected {
			t.Errorf("got %q, expected %q", texts, expected)
		}
	}
}

func TestChatResponse_WithNullOrLegacyFinishReasonIsTranslated(t *testing.T) {
	const function = `{"name":"f","arguments":"{}"}`
	for choice, expected := range map[string]string{
		`"finish_reason":null,"message":{"content":"Hi"}`: "end_turn",
		`"finish_reason":"function_call","message":{"function_call":` + function + `,"tool_calls":[{"id":"c","function":` + function + `}]}`: "tool_use",
	} {
		body, err := prepareBetween(t, messages, chat, false).TranslateBody([]byte(`{"choices":[{` + choice + `}]}`))
		if stop := gjson.GetBytes(body, "stop_reason").Str; err != nil || stop != expected {
			t.Errorf("%s: got %q and error %v, expected %q", choice, stop, err, expected)
		}
	}
}
