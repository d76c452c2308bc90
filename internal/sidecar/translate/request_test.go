package translate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/llm-resilience/operator/internal/provider"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/translate"
)

const (
	chatTool     = `"tools":[{"type":"function","function":{"name":"f"}}]`
	messagesTool = `"tools":[{"name":"f","input_schema":{"type":"object"}}]`
	closedSchema = `{"type":"object","properties":{"n":{"type":"integer","minimum":1}},"required":["n"],"additionalProperties":false}`
	openSchema   = `{"type":"object","properties":{"n":{"type":"integer"}}}`
)

func formatChatSchema(schema string) string {
	return `"response_format":{"type":"json_schema","json_schema":{"name":"out","strict":true,"schema":` + schema + `}}`
}

func TestPrepare_SelectsAPI(t *testing.T) {
	for _, test := range []struct {
		caller   protocol.API
		more     string
		to       translate.Destination
		expected protocol.API
	}{
		{responses, "", translate.Destination{Type: provider.OpenAICompatible, IsOriginalProvider: true}, responses},
		{responses, "", translate.Destination{Type: provider.OpenAICompatible}, chat},
		{responses, "", translate.Destination{Type: provider.AzureOpenAI, OriginalType: provider.OpenAI}, chat},
		{responses, "", translate.Destination{Type: provider.AzureOpenAI, OriginalType: provider.AzureOpenAI}, responses},
		{responses, "", translate.Destination{Type: provider.OpenAI}, responses},
		{messages, "", translate.Destination{Type: provider.OpenAI}, responses},
		{gemini, "", translate.Destination{Type: provider.Anthropic}, messages},
		{chat, "", translate.Destination{Type: provider.Gemini}, gemini},
		{chat, chatTool, translate.Destination{Type: provider.OpenAI, Model: "gpt-5.2"}, chat},
		{chat, chatTool, translate.Destination{Type: provider.OpenAI, Model: "gpt-5.4"}, chat},
		{chat, chatTool + `,"reasoning_effort":"low"`, translate.Destination{Type: provider.OpenAI, Model: "gpt-5.4"}, responses},
		{chat, chatTool, translate.Destination{Type: provider.OpenAI, Model: "gpt-5.6-sol"}, responses},
		{chat, `"stop":"END"`, translate.Destination{Type: provider.OpenAI, Model: "o3"}, responses},
		{chat, chatTool + `,"n":2`, translate.Destination{Type: provider.OpenAI, Model: "gpt-5.6-sol"}, chat},
		{chat, chatTool, translate.Destination{Type: provider.OpenAI, Model: "gpt-5.6-sol", IsOriginalProvider: true}, chat},
	} {
		if test.to.Model == "" {
			test.to.Model = "other"
		}
		translation, err := translate.Prepare(newRequest(test.caller, formatMinimalRequest(test.caller, test.more)), test.to)
		if requireValid(t, test.to.Model, translation, err); translation.API != test.expected || translation.IsTranslated() != (test.expected != test.caller) {
			t.Errorf("%s %s to %+v goes as %s, expected %s", test.caller, test.more, test.to, translation.API, test.expected)
		}
	}
}

func TestPrepare_TranslatesSettings(t *testing.T) {
	for _, test := range []struct {
		name     string
		from, to protocol.API
		model    string
		more     string
		expected paths
	}{
		{"a limit is supplied", chat, messages, "claude-haiku-4-5", "", paths{"max_tokens": "32000"}},
		{"a limit is lowered", chat, responses, "gpt-4o-mini", `"max_tokens":64000`, paths{"max_output_tokens": "16384", "store": "false"}},
		{"a limit is raised to the least", chat, responses, "gpt-4o", `"max_tokens":1`, paths{"max_output_tokens": "16"}},
		{"no limit stays none", chat, gemini, "gemini-3-flash", "", paths{"generationConfig": "{}"}},
		{"temperature fits Claude", chat, messages, "claude-haiku-4-5", `"temperature":1.7,"top_p":0.5`, paths{"temperature": "1", "top_p": ""}},
		{"new Claude gets no sampling", chat, messages, "claude-opus-4-7", `"temperature":0.2`, paths{"temperature": ""}},
		{"sampling without reasoning", messages, responses, "gpt-5.2", `"temperature":0.2,"top_k":4`, paths{"temperature": "0.2", "top_k": ""}},
		{"no sampling with reasoning", messages, responses, "gpt-5.2", `"temperature":1,"thinking":{"type":"adaptive"}`,
			paths{"temperature": "", "reasoning.effort": `"high"`}},
		{"effort as a budget", chat, messages, "claude-sonnet-4-5", `"reasoning_effort":"high","max_tokens":4000,"temperature":0`,
			paths{"thinking": `{"type":"enabled","budget_tokens":2000}`, "temperature": ""}},
		{"no room for a budget", chat, messages, "claude-sonnet-4-5", `"reasoning_effort":"high","max_tokens":1000`, paths{"thinking": ""}},
		{"no budget with a forced call", chat, messages, "claude-sonnet-4-5", `"reasoning_effort":"high","tool_choice":"required",` + chatTool,
			paths{"thinking": "", "tool_choice.type": `"any"`}},
		{"adaptive thinking", chat, messages, "claude-opus-4-6", `"reasoning_effort":"xhigh"`,
			paths{"thinking.type": `"adaptive"`, "output_config.effort": `"high"`}},
		{"thinking turned off", chat, messages, "claude-sonnet-5", `"reasoning_effort":"none"`, paths{"thinking.type": `"disabled"`}},
		{"thinking that cannot be turned off", chat, messages, "claude-fable-5", `"reasoning_effort":"none"`, paths{"output_config.effort": `"low"`}},
		{"a budget as a level", messages, gemini, "gemini-3-flash", `"thinking":{"type":"enabled","budget_tokens":2000}`,
			paths{"generationConfig.thinkingConfig": `{"thinkingLevel":"LOW"}`}},
		{"no effort for a model without", gemini, chat, "gpt-4o", `"generationConfig":{"thinkingConfig":{"thinking_level":"HIGH"}}`, paths{"reasoning_effort": ""}},
		{"tools on Chat turn reasoning off", messages, chat, "gpt-5.6-sol", messagesTool, paths{"reasoning_effort": `"none"`}},
		{"stop strings", messages, gemini, "gemini-3-flash", `"stop_sequences":["a","b"]`, paths{"generationConfig.stopSequences": `["a","b"]`}},
		{"one stop string", chat, messages, "claude-haiku-4-5", `"stop":"END"`, paths{"stop_sequences": `["END"]`}},
		{"a named tool", messages, gemini, "gemini-3-flash", messagesTool + `,"tool_choice":{"type":"tool","name":"f"}`,
			paths{"toolConfig.functionCallingConfig": `{"mode":"ANY","allowedFunctionNames":["f"]}`}},
		{"one call at a time", chat, messages, "claude-haiku-4-5", chatTool + `,"parallel_tool_calls":false`,
			paths{"tool_choice": `{"type":"auto","disable_parallel_tool_use":true}`}},
		{"a choice without tools", chat, gemini, "gemini-3-flash", `"tool_choice":"auto"`, paths{"toolConfig": ""}},
		{"allowed tools", responses, chat, "gpt-4o", `"tools":[{"type":"function","name":"f"},{"type":"function","name":"g"}],` +
			`"tool_choice":{"type":"allowed_tools","mode":"auto","tools":[{"type":"function","name":"g"}]}`,
			paths{"tools.#.function.name": `["g"]`, "tool_choice": `"auto"`}},
		{"strict is never implied", messages, responses, "gpt-4o", messagesTool, paths{"tools.0.strict": "false"}},
		{"strict only where it is taken", chat, messages, "claude-haiku-4-5",
			`"tools":[{"type":"function","function":{"name":"f","strict":true,"parameters":` + closedSchema + `}}]`,
			paths{"tools.0": `{"name":"f","input_schema":` + closedSchema + `}`}},
		{"a strict schema", chat, responses, "gpt-4o", formatChatSchema(closedSchema), paths{"text.format.strict": "true", "text.format.schema": closedSchema}},
		{"a schema that cannot be strict", gemini, chat, "gpt-4o",
			`"generationConfig":{"responseMimeType":"application/json","responseJsonSchema":` + openSchema + `}`,
			paths{"response_format.json_schema.strict": "false"}},
		{"a reference at the root", chat, responses, "gpt-4o", formatChatSchema(`{"$ref":"#/$defs/a","$defs":{"a":` + openSchema + `}}`),
			paths{"text.format.schema.@keys": `["type","properties","$defs"]`}},
		{"bounds become words for Claude", chat, messages, "claude-haiku-4-5", formatChatSchema(closedSchema),
			paths{"output_config.format.schema.properties.n": `{"type":"integer","description":"{\"minimum\":1}"}`}},
		{"objects are closed for Claude", chat, messages, "claude-haiku-4-5", formatChatSchema(openSchema),
			paths{"output_config.format.schema.additionalProperties": "false"}},
		{"JSON mode says JSON", gemini, chat, "gpt-4o", `"generationConfig":{"responseMimeType":"application/json"}`,
			paths{"response_format.type": `"json_object"`, "messages.0.content": `"Answer in JSON."`}},
		{"Gemini's own schemas", gemini, chat, "gpt-4o", `"tools":{"function_declarations":[{"name":"f","parameters":{"type":"OBJECT",` +
			`"property_ordering":["a_b"],"properties":{"a_b":{"type":"ARRAY","max_items":"3","items":{"type":"STRING","enum":["x"],"nullable":true}}}}}]}`,
			paths{"tools.0.function.parameters": `{"type":"object","properties":{"a_b":{"type":"array","maxItems":3,"items":{"type":["string","null"],"enum":["x",null]}}}}`}},
		{"optional parameters are dropped", messages, chat, "gpt-4o", `"metadata":{"user_id":"u"},"cache_control":{"type":"ephemeral"},"novelty":null,` +
			`"context_management":{"edits":[{"type":"clear_thinking_20251015"}]}`, paths{"@keys": `["model","messages","max_completion_tokens"]`}},
		{"a stream asks for usage", messages, chat, "gpt-4o", `"stream":true`, paths{"stream_options.include_usage": "true"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			translation, err := prepareIn(test.to, test.model, newRequest(test.from, formatMinimalRequest(test.from, test.more)))
			test.expected.check(t, requireValid(t, test.model, translation, err))
		})
	}
}

func TestPrepare_PrefersPolicyOutputLimit(t *testing.T) {
	for _, test := range []struct{ asked, ceiling, expected int }{{64000, 8192, 8192}, {100, 8192, 100}, {64000, 50000, 50000}} {
		r := newRequest(chat, formatMinimalRequest(chat, fmt.Sprintf(`"max_tokens":%d`, test.asked)))
		for _, to := range []translate.Destination{
			{Type: provider.Anthropic, Model: "claude-3-5-haiku"}, {Type: provider.OpenAICompatible, Model: "gpt-4o"}, {Type: provider.Anthropic, IsOriginalProvider: true, IsOriginalModel: true},
		} {
			to.MaxOutputTokens = test.ceiling
			translation, err := translate.Prepare(r, to)
			if err != nil {
				t.Fatal(err)
			}
			paths{"max_tokens": fmt.Sprint(test.expected)}.check(t, joinBody(translation))
		}
	}
}

func TestPrepare_TranslatesHistory(t *testing.T) {
	const (
		png        = `{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AAAA"}}`
		screenshot = `{"max_tokens":9,"messages":[{"role":"user","content":"Look"},{"role":"assistant","content":[` +
			`{"type":"thinking","thinking":"Hm","signature":"c2ln"},{"type":"tool_use","id":"a","name":"f","input":{}},{"type":"tool_use","id":"b","name":"g","input":{}}]},` +
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"b","is_error":true,"content":"No"},` +
			`{"type":"tool_result","tool_use_id":"a","content":[` + png + `]},{"type":"text","text":"Go on"}]}]}`
		systems = `{"messages":[{"role":"system","content":"1"},{"role":"system","content":""},{"role":"developer","content":"2"},` +
			`{"role":"user","content":"Hi"},{"role":"system","content":"3"}]}`
		noIDs = `{"contents":[{"parts":[{"text":"Hi"}]},{"role":"model","parts":[{"text":"Hm","thought":true},{"text":"Let "}]},` +
			`{"role":"model","parts":[{"text":"me"},{"functionCall":{"name":"f","args":{"n":1}}},{"functionCall":{"name":"f","args":{"n":2}}}]},` +
			`{"role":"user","parts":[{"functionResponse":{"name":"f","response":{"output":"one"}}},{"functionResponse":{"name":"f","response":{"n": 2}}}]}]}`
	)
	for _, test := range []struct {
		name     string
		from, to protocol.API
		body     string
		expected paths
	}{
		{"a result's image follows the results", messages, chat, screenshot, paths{
			"messages.#.role": `["user","assistant","tool","tool","user","user"]`, "messages.3.content": `"The tool call failed.\nNo"`,
			"messages.4.content.1.image_url.url": `"data:image/png;base64,AAAA"`,
		}},
		{"a result's image stays in it", messages, responses, screenshot, paths{"input.3.output.0.image_url": `"data:image/png;base64,AAAA"`}},
		{"responses have a turn of their own", messages, gemini, screenshot, paths{
			"contents.2.parts.#.functionResponse.name": `["f","g"]`, "contents.2.parts.1.functionResponse.response": `{"error":"No"}`,
			"contents.3.parts.1.inlineData.data": `"AAAA"`, "contents.1.parts.#": "2",
		}},
		{"system messages gather in order", chat, messages, systems, paths{"system.#.text": `["1","2","3"]`, "messages.#": "1"}},
		{"system messages keep their places", chat, responses, systems, paths{"input.#.content": `["1","2","Hi","3"]`}},
		{"calls without ids pair by order", gemini, messages, noIDs, paths{
			"messages.1.content.0.text": `"Let me"`, "messages.1.content.#.input.n": `[1,2]`, "messages.2.content.#.content": `["one","{\"n\":2}"]`,
		}},
		{"empty arguments", chat, messages, `{"messages":[{"role":"user","content":"Hi"},{"role":"assistant","content":"","tool_calls":` +
			`[{"id":"a","type":"function","function":{"name":"f","arguments":""}}]},{"role":"tool","tool_call_id":"a","content":""}]}`,
			paths{"messages.1.content": `[{"type":"tool_use","id":"a","name":"f","input":{}}]`}},
		{"URL-safe base64", gemini, messages, `{"contents":[{"parts":[{"inline_data":{"mime_type":"application/pdf","data":"a-b_cw"}}]}]}`,
			paths{"messages.0.content.0.source.data": `"a+b/cw=="`}},
		{"a text file", responses, messages, `{"input":[{"role":"user","content":[{"type":"input_file","file_data":"data:text/csv;base64,YSwiYiI="}]}]}`,
			paths{"messages.0.content.0.text": `"a,\"b\""`}},
		{"a document's title", messages, chat, `{"messages":[{"role":"user","content":[{"type":"document","title":"T","source":{"type":"text","data":"D"}}]}]}`,
			paths{"messages.0.content.#.text": `["T","D"]`}},
		{"audio for Chat", gemini, chat, `{"contents":[{"parts":[{"inlineData":{"mimeType":"audio/mpeg","data":"AAAA"}}]}]}`,
			paths{"messages.0.content.0.input_audio": `{"format":"mp3","data":"AAAA"}`}},
		{"text between a call and its result", responses, chat, `{"input":[{"role":"user","content":"Hi"},` +
			`{"type":"function_call","call_id":"a","name":"f"},{"role":"assistant","content":"Wait"},{"type":"function_call_output","call_id":"a","output":"x"}]}`,
			paths{"messages.#.content": `["Hi","Wait","x"]`}},
		{"audio", chat, gemini, `{"messages":[{"role":"user","content":[{"type":"input_audio","input_audio":{"format":"wav","data":"AAAA"}}]}]}`,
			paths{"contents.0.parts.0.inlineData.mimeType": `"audio/wav"`}},
	} {
		t.Run(test.name, func(t *testing.T) {
			translation, err := prepareIn(test.to, testModels[test.to][0], newRequest(test.from, test.body))
			test.expected.check(t, requireValid(t, testModels[test.to][0], translation, err))
		})
	}
}

func TestPrepare_AliasesLargeRequest(t *testing.T) {
	r := newRequest(chat, strings.Replace(formatMinimalRequest(chat, ""), "Hi", strings.Repeat("x", 1<<20), 1))
	for _, to := range apis {
		translation, err := prepareIn(to, testModels[to][0], r)
		requireValid(t, testModels[to][0], translation, err)
		r.Body[len(r.Body)/2] = 'Z'
		if !strings.Contains(joinBody(translation), "xZx") {
			t.Errorf("the body for %s is a copy", to)
		}
		r.Body[len(r.Body)/2] = 'x'
	}
}
