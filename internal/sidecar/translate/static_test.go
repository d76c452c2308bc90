package translate_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/translate"
)

func TestStaticResponse_ParsesInEachSDK(t *testing.T) {
	const text = "We're \"away\".\n\ndata: <b>$1</b>"
	for _, api := range apis {
		for _, stream := range []bool{false, true} {
			r := newRequest(api, formatMinimalRequest(api, `"a_new_field":1`))
			r.Stream = stream
			body, err := translate.FormatStaticResponse(r, text)
			if got := decode(t, api, stream, string(body)); err != nil || got.Text != text || got.Model != "static" || normalizeStopReason(got) != "done" {
				t.Errorf("%s: %v\n%s", api, err, body)
			}
		}
	}
}

func TestStaticResponse_MatchesRequestedFormat(t *testing.T) {
	const listing = `{"type":"object","properties":{"all":{"type":"array","maxItems":2,"items":{"$ref":"#/$defs/one"}}},` +
		`"$defs":{"one":{"anyOf":[{"enum":["a"]},{"type":"null"}]}}}`
	for _, test := range []struct {
		api        protocol.API
		more, text string
		ok         bool
	}{
		{chat, chatTool, "Sorry", true},
		{chat, chatTool + `,"tool_choice":"required"`, "Sorry", false},
		{chat, `"function_call":{"name":"f"}`, "Sorry", false},
		{responses, `"tool_choice":{"type":"web_search"}`, "Sorry", false},
		{messages, `"tool_choice":{"type":"tool","name":"f"}`, "Sorry", false},
		{gemini, `"tool_config":{"function_calling_config":{"mode":"ANY"}}`, "Sorry", false},
		{responses, `"text":{"format":{"type":"json_object"}}`, "Sorry", false},
		{responses, `"text":{"format":{"type":"json_object"}}`, `{"error":"Sorry"}`, true},
		{gemini, `"generationConfig":{"responseMimeType":"application/json","responseSchema":{"type":"STRING"}}`, `"Sorry"`, true},
		{messages, `"output_config":{"format":{"type":"json_schema","schema":` + closedSchema + `}}`, `{"n":1}`, true},
		{chat, formatChatSchema(closedSchema), `{"n":0}`, false},
		{chat, formatChatSchema(closedSchema), `{"n":1.5}`, false},
		{chat, formatChatSchema(closedSchema), `{}`, false},
		{chat, formatChatSchema(closedSchema), `{"n":1,"m":1}`, false},
		{chat, formatChatSchema(listing), `{"all":["a",null]}`, true},
		{chat, formatChatSchema(listing), `{"all":["b"]}`, false},
		{chat, formatChatSchema(listing), `{"all":["a","a","a"]}`, false},
		{chat, formatChatSchema(`{"type":"string","pattern":"^x"}`), `"y"`, false},
		{chat, formatChatSchema(`{"$ref":"#/$defs/a","$defs":{"a":{"$ref":"#/$defs/a"}}}`), `{}`, false},
		{protocol.Embeddings, "", "Sorry", false},
	} {
		if _, err := translate.FormatStaticResponse(newRequest(test.api, formatMinimalRequest(test.api, test.more)), test.text); (err == nil) != test.ok || err != nil && getSkipReason(err) == "" {
			t.Errorf("%s for %s: %v", test.text, test.more, err)
		}
	}
}

func TestIsGeneratedID_RecognizesGeneratedIDs(t *testing.T) {
	body, _ := translate.FormatStaticResponse(newRequest(responses, formatMinimalRequest(responses, "")), "Sorry")
	for path, prefix := range map[string]string{"id": "resp_", "output.0.id": "msg_"} {
		if id := gjson.GetBytes(body, path).Str; !ir.IsGeneratedID(id) || !strings.HasPrefix(id, prefix) || len(id) > 64 {
			t.Errorf("%s is %q", path, id)
		}
	}
	if ir.IsGeneratedID("resp_68c1_llmr_a") || ir.IsGeneratedID("") {
		t.Error("a provider's id passes for ours")
	}
}
