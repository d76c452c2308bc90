package fakeprovider_test

import (
	"strings"
	"testing"

	"github.com/tidwall/sjson"

	fake "github.com/llm-resilience/operator/test/fakeprovider"
)

// validBodies contains a tool loop that each vendor accepts.
var validBodies = map[fake.API]string{
	fake.Chat: `{"model":"gpt-4o","tools":[{"type":"function","function":{"name":"f","parameters":{"type":"object","properties":{"n":{}}}}}],"messages":[
		{"role":"user","content":"hi"},
		{"role":"assistant","content":null,"tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{}"}}]},
		{"role":"tool","tool_call_id":"a","content":"1"}]}`,
	fake.Responses: `{"model":"gpt-4o","tools":[{"type":"function","name":"f"}],"input":[
		{"role":"user","content":[{"type":"input_text","text":"hi"}]},
		{"type":"function_call","call_id":"a","name":"f","arguments":"{}"},
		{"type":"function_call_output","call_id":"a","output":"1"}]}`,
	fake.Messages: `{"model":"claude-haiku-4-5","max_tokens":2000,"tools":[{"name":"f","input_schema":{"type":"object"}}],"messages":[
		{"role":"user","content":"hi"},
		{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"f","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"1"}]}]}`,
	fake.Gemini: `{"tools":[{"functionDeclarations":[{"name":"f"}]}],"contents":[
		{"role":"user","parts":[{"text":"hi"}]},
		{"role":"model","parts":[{"functionCall":{"name":"f","args":{}}}]},
		{"role":"user","parts":[{"functionResponse":{"name":"f","response":{"n":1}}}]}]}`,
}

// applyEdits applies edits of the form path=JSON, separated by semicolons, to the valid body.
func applyEdits(t *testing.T, api fake.API, edits string) string {
	t.Helper()
	body := validBodies[api]
	for edit := range strings.SplitSeq(edits, ";") {
		if path, value, ok := strings.Cut(edit, "="); ok {
			var err error
			if body, err = sjson.SetRaw(body, path, value); err != nil {
				t.Fatal(err)
			}
		}
	}
	return body
}

func TestValidate_AppliesVendorRules(t *testing.T) {
	const (
		prefill  = `messages.3={"role":"assistant","content":"The"}`
		thinking = `thinking={"type":"enabled","budget_tokens":1024}`
		format   = `output_config.format={"type":"json_schema","schema":{"type":"object","additionalProperties":false,"properties":`

		systemMessage   = `messages.3={"role":"system","content":"x","output_config":{"effort":"medium"}}`
		additionalTools = `input.3={"type":"additional_tools","role":"developer","tools":[
			{"type":"namespace","name":"n","description":"","tools":[{"type":"custom","name":"exec"}]}]}`
		customCall = `input.1={"type":"custom_tool_call","call_id":"a","namespace":"n","name":"exec","input":"x"};input.2.type="custom_tool_call_output"`
	)
	for _, test := range []struct {
		api                    fake.API
		model, edits, expected string
	}{
		{fake.Chat, "gpt-4o", ``, ""},
		{fake.Chat, "gpt-4o", `top_k=1`, "Unknown parameter: 'top_k'"},
		{fake.Chat, "gpt-4o", `max_tokens=64000`, "max_tokens"},
		{fake.Chat, "gpt-4o", `stop=["a","b","c","d","e"]`, "maximum length 4"},
		{fake.Chat, "gpt-4o", `tools.0.function.strict=true`, "additionalProperties"},
		{fake.Chat, "gpt-4o", `tools.0.function.strict=true;tools.0.function.parameters.additionalProperties=false`, "Missing 'n'"},
		{fake.Chat, "gpt-4o", `messages.2={"role":"user","content":"hi"}`, "must be followed by tool messages"},
		{fake.Chat, "gpt-4o", `messages.2.content=[{"type":"image_url","image_url":{"url":"data:image/png"}}]`, "content[0].type"},
		{fake.Chat, "gpt-4o", `messages.1.tool_calls.0.id="` + strings.Repeat("x", 41) + `";messages.2.tool_call_id="` + strings.Repeat("x", 41) + `"`, "1 to 40"},
		{fake.Chat, "gpt-5-mini", `temperature=0.2`, "temperature"},
		{fake.Chat, "gpt-5-mini", `max_tokens=100`, "max_completion_tokens"},
		{fake.Chat, "gpt-5.2", `temperature=0.2`, ""},
		{fake.Chat, "gpt-5.2", `temperature=0.2;reasoning_effort="low"`, "temperature"},
		{fake.Chat, "gpt-5.6", ``, "Function tools with reasoning_effort"},
		{fake.Chat, "gpt-5.6", `reasoning_effort="none"`, ""},
		{fake.Chat, "gpt-6.3-astra", ``, "Function tools with reasoning_effort"},
		{fake.Chat, "gpt-6.3-astra", `reasoning_effort="none"`, "does not support 'none'"},
		{fake.Chat, "gpt-5.4-pro", ``, "only supported in v1/responses"},
		{fake.Chat, "gpt-5.4", `prompt_cache_options={}`, "prompt_cache_options"},
		{fake.Chat, "gpt-5.4", `tools.0.function.parameters.properties.n.type="INTEGER"`, "INTEGER"},

		{fake.Responses, "gpt-5.6", ``, ""},
		{fake.Responses, "gpt-6.3-astra", additionalTools + ";" + customCall + `;reasoning.context="all_turns";prompt_cache_options={}`, ""},
		{fake.Responses, "gpt-6.3-astra", customCall + `;input.2.call_id="b"`, "No tool call found"},
		{fake.Responses, "gpt-6.3-astra", additionalTools + `;input.3.tools.0.tools.0.name="a.b"`, "input[3].tools[0].tools[0].name"},
		{fake.Responses, "gpt-5.4-mini", additionalTools, "'additional_tools'"},
		{fake.Responses, "gpt-5.2", `reasoning.context="all_turns"`, "'all_turns'"},
		{fake.Responses, "gpt-5.5", `reasoning.effort="max"`, "'max'"},
		{fake.Responses, "gpt-4o", `tools.0.type="custom"`, "'custom'"},
		{fake.Responses, "gpt-4o", `stop=["a"]`, "Unknown parameter: 'stop'"},
		{fake.Responses, "gpt-4o", `max_output_tokens=15`, "max_output_tokens"},
		{fake.Responses, "gpt-4o", `input.2.call_id="b"`, "No tool call found"},
		{fake.Responses, "gpt-4o", `input.1.id="toolu_1"`, "begins with 'fc'"},
		{fake.Responses, "gpt-4o", `input.0.role="assistant"`, "output_text"},
		{fake.Responses, "gpt-5", `input.3={"type":"reasoning","id":"rs_1","summary":[]}`, "required following item"},

		{fake.Messages, "claude-haiku-4-5", ``, ""},
		{fake.Messages, "claude-opus-5-6", systemMessage + `;speed="fast"`, ""},
		{fake.Messages, "claude-haiku-4-5", systemMessage, "role 'system'"},
		{fake.Messages, "claude-haiku-4-5", `output_config.effort="low"`, "effort parameter"},
		{fake.Messages, "claude-haiku-4-5", `context_management.edits=[{"type":"clear_thinking_20251015"}]`, "requires `thinking`"},
		{fake.Messages, "claude-haiku-4-5", `tools.0.input_schema.properties.n.type="INTEGER"`, "INTEGER"},
		{fake.Messages, "claude-sonnet-5-6", `speed="fast"`, "`speed`"},
		{fake.Messages, "claude-sonnet-5-6", `tool_choice.type="any"`, "tool_choice"},
		{fake.Messages, "claude-sonnet-5-6", `thinking.type="disabled"`, "not supported"},
		{fake.Messages, "claude-sonnet-5-5", `thinking.type="between_tools"`, ""},
		{fake.Messages, "claude-opus-5", `thinking.type="disabled"`, ""},
		{fake.Messages, "claude-opus-5", `thinking.type="disabled";output_config.effort="max"`, "not supported"},
		{fake.Messages, "claude-haiku-4-5", `max_tokens=null`, "max_tokens"},
		{fake.Messages, "claude-haiku-4-5", `seed=1`, "Extra inputs"},
		{fake.Messages, "claude-haiku-4-5", `temperature=1.5`, "temperature"},
		{fake.Messages, "claude-haiku-4-5", `temperature=0.5;top_p=0.5`, "both"},
		{fake.Messages, "claude-opus-4-7", `temperature=0.5`, "temperature"},
		{fake.Messages, "claude-haiku-4-5", prefill, ""},
		{fake.Messages, "claude-haiku-4-5", prefill + `;messages.3.content="The "`, "trailing whitespace"},
		{fake.Messages, "claude-haiku-4-5", prefill + ";" + thinking, "prefill"},
		{fake.Messages, "claude-sonnet-4-6", prefill, "prefill"},
		{fake.Messages, "claude-opus-4-7", thinking, "not supported"},
		{fake.Messages, "claude-sonnet-4-20250514", `thinking={"type":"adaptive"}`, "not supported"},
		{fake.Messages, "claude-fable-5", `thinking={"type":"disabled"}`, "not supported"},
		{fake.Messages, "claude-haiku-4-5", thinking + `;tool_choice={"type":"any"}`, "forces tool use"},
		{fake.Messages, "claude-haiku-4-5", thinking + `;max_tokens=1024`, "budget_tokens"},
		{fake.Messages, "claude-haiku-4-5", `system=[{"type":"text","text":""}]`, "non-empty"},
		{fake.Messages, "claude-haiku-4-5", `messages.2.content="hi"`, "without `tool_result`"},
		{fake.Messages, "claude-haiku-4-5", `messages.1.content.0.id="f.B:0";messages.2.content.0.tool_use_id="f.B:0"`, "pattern"},
		{fake.Messages, "claude-haiku-4-5", format + `{"n":{"type":"integer","minimum":1}}}}`, "'minimum'"},
		{fake.Messages, "claude-haiku-4-5", format + `{"n":{"$ref":"#/$defs/a"}},"$defs":{"a":{"items":{"$ref":"#/$defs/a"}}}}}`, "Recursive"},

		{fake.Gemini, "gemini-2.5-flash", ``, ""},
		{fake.Gemini, "gemini-3-pro", ``, "thought_signature"},
		{fake.Gemini, "gemini-3-pro", `contents.1.parts.0.thoughtSignature="skip_thought_signature_validator"`, ""},
		{fake.Gemini, "gemini-2.5-flash", `contents.0.parts=[]`, "must not be empty"},
		{fake.Gemini, "gemini-2.5-flash", `contents.1.parts.1={"functionCall":{"name":"f"}}`, "number of function response parts"},
		{fake.Gemini, "gemini-2.5-flash", `contents.2.parts.0.functionResponse.response="1"`, "expected an object"},
		{fake.Gemini, "gemini-2.5-flash", `tools.0.functionDeclarations.0.parameters={"additionalProperties":false}`, "additionalProperties"},
	} {
		err := fake.Validate(test.api, test.model, []byte(applyEdits(t, test.api, test.edits)))
		if (err == nil) != (test.expected == "") || err != nil && !strings.Contains(err.Error(), test.expected) {
			t.Errorf("%s, %s, %s: got %v, expected %q", test.api, test.model, test.edits, err, test.expected)
		}
	}
}

func TestValidateCompatible_IgnoresUnknownFieldsButChecksOrder(t *testing.T) {
	if err := fake.ValidateCompatible(fake.Chat, "llama", []byte(applyEdits(t, fake.Chat, `top_k=1`))); err != nil {
		t.Error(err)
	}
	if fake.ValidateCompatible(fake.Chat, "llama", []byte(applyEdits(t, fake.Chat, `messages.2.tool_call_id="b"`))) == nil {
		t.Error("a result with no call was accepted")
	}
}
