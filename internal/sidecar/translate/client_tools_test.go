package translate_test

import (
	"encoding/json"
	"strings"
	"testing"

	openai "github.com/openai/openai-go/v4"
	openairesponses "github.com/openai/openai-go/v4/responses"
	"github.com/tidwall/gjson"

	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/translate"
	fake "github.com/llm-resilience/operator/test/fakeprovider"
)

// callTool returns the caller's non-streaming response, or the events of its stream, when the target calls a tool.
func callTool(t *testing.T, from, to protocol.API, body string, step fake.Step) (sent string, received []string) {
	t.Helper()
	request := newRequest(from, body)
	translation, err := prepareIn(to, testModels[to][0], request)
	sent = requireValid(t, testModels[to][0], translation, err)
	response, err := translateResponse(translation, request.Stream, fetchResponse(translation, request.Stream, step))
	if err != nil {
		t.Fatal(err)
	}
	if request.Stream {
		return sent, splitEvents(response)
	}
	return sent, []string{response}
}

func TestClientTools_ReturnInResponsesForm(t *testing.T) {
	for name, test := range map[string]struct {
		tool, function, arguments, output string
		expected                          paths
	}{
		"custom": {
			`{"type":"custom","name":"patch","format":{"type":"grammar","syntax":"lark","definition":"start: A"}}`, "patch", `{"input":"a \"b\"\nc"}`,
			`"type":"custom_tool_call_output","output":"RESULT"`, paths{"type": `"custom_tool_call"`, "name": `"patch"`, "input": `"a \"b\"\nc"`},
		},
		"default namespace": {
			`{"type":"namespace","name":"functions","tools":[{"type":"custom","name":"exec"}]}`, "exec", `{"code":"1"}`,
			`"type":"custom_tool_call_output","output":[{"type":"input_text","text":"RESULT"}]`, paths{"namespace": `"functions"`, "name": `"exec"`, "input": `"1"`},
		},
		"namespace": {
			`{"type":"namespace","name":"crm","description":"d","tools":[{"type":"function","name":"find"}]}`, "crm__find", `{"a":1}`,
			`"type":"function_call_output","output":"RESULT"`, paths{"type": `"function_call"`, "namespace": `"crm"`, "name": `"find"`, "arguments": `"{\"a\":1}"`},
		},
		"apply_patch": {
			`{"type":"apply_patch"}`, "apply_patch", `{"type":"delete_file","path":"a"}`, `"type":"apply_patch_call_output","status":"failed","output":"RESULT"`,
			paths{"type": `"apply_patch_call"`, "operation": `{"type":"delete_file","path":"a"}`},
		},
		"shell": {
			`{"type":"shell"}`, "shell", `{"commands":["ls"]}`, `"type":"shell_call_output","output":[{"stdout":"RESULT","stderr":"","outcome":{"type":"exit","exit_code":0}}]`,
			paths{"type": `"shell_call"`, "action.commands": `["ls"]`},
		},
		"local_shell": {
			`{"type":"local_shell"}`, "local_shell", `{"command":["ls"]}`, `"type":"local_shell_call_output","output":"RESULT"`,
			paths{"type": `"local_shell_call"`, "action": `{"command":["ls"],"type":"exec","env":{}}`},
		},
		"tool_search": {
			`{"type":"tool_search","execution":"client"}`, "tool_search", `{"query":"q"}`,
			`"type":"tool_search_output","execution":"client","tools":[{"type":"function","name":"RESULT"}]`,
			paths{"type": `"tool_search_call"`, "execution": `"client"`, "arguments": `{"query":"q"}`},
		},
	} {
		for _, to := range []protocol.API{chat, messages, gemini} {
			for _, stream := range []string{"false", "true"} {
				t.Run(name+"/"+string(to)+"/"+stream, func(t *testing.T) {
					start := `{"stream":` + stream + `,"input":[{"type":"additional_tools","role":"developer","tools":[` + test.tool + `]},{"role":"user","content":"Hi"}`
					_, events := callTool(t, responses, to, start+"]}", fake.Step{Text: "First.", ToolCalls: []fake.ToolCall{{Name: test.function, Arguments: test.arguments}}})
					last := gjson.Parse(events[len(events)-1])
					item := last.Get("output.1").Raw + last.Get("response.output.1").Raw
					test.expected.check(t, item)
					var decoded openairesponses.ResponseOutputItemUnion
					if err := json.Unmarshal([]byte(item), &decoded); err != nil || decoded.AsAny() == nil || decoded.CallID == "" {
						t.Errorf("OpenAI's SDK cannot read %s: %v", item, err)
					}
					if stream == "true" && gjson.Get(events[len(events)-2], "item").Raw != item {
						t.Errorf("output_item.done is %s, expected %s", events[len(events)-2], item)
					}
					sent, _ := callTool(t, responses, to, start+","+item+`,{"call_id":"`+decoded.CallID+`",`+test.output+"}]}", fake.Step{})
					if strings.Count(sent, `"`+test.function+`"`) < 2 || !strings.Contains(sent, "RESULT") {
						t.Errorf("the next request lacks the tool, its call or its result: %s", sent)
					}
				})
			}
		}
	}
}

func TestClientTools_TruncatedCallIsOmitted(t *testing.T) {
	translation, err := prepareIn(chat, "gpt-4o", newRequest(responses, `{"stream":true,"input":"Hi","tools":[{"type":"custom","name":"exec"}]}`))
	requireValid(t, "gpt-4o", translation, err)
	events := []string{formatToolCallDelta(`"index":0,`, "exec", `{"input":"rm -r /tmp`), formatFinish("length")}
	if stream, err := translateStream(translation, events); err != nil || strings.Contains(stream, "custom_tool_call") || !strings.Contains(stream, "response.incomplete") {
		t.Errorf("got %s and error %v", stream, err)
	}
	if _, err := translateStream(translation, []string{events[0], formatFinish("tool_calls")}); err == nil {
		t.Error("invalid arguments ended as a success")
	}
}

func TestClientTools_ReturnInChatForm(t *testing.T) {
	step := fake.Step{ToolCalls: []fake.ToolCall{{Name: "f", Arguments: `{"input":"x"}`}}}
	_, custom := callTool(t, chat, messages, formatMinimalRequest(chat, `"tools":[{"type":"custom","custom":{"name":"f"}}]`), step)
	var completion openai.ChatCompletion
	if err := json.Unmarshal([]byte(custom[0]), &completion); err != nil || completion.Choices[0].Message.ToolCalls[0].AsCustom().Custom.Input != "x" {
		t.Errorf("got %s and error %v", custom[0], err)
	}
	const legacy = `"functions":[{"name":"f"}],"messages":[{"role":"user","content":"Hi"},` +
		`{"role":"assistant","function_call":{"name":"f","arguments":"{}"}},{"role":"function","name":"f","content":"RESULT"}]}`
	sent, response := callTool(t, chat, messages, "{"+legacy, step)
	paths{"messages.2.content.0.content": `"RESULT"`, "tool_choice.disable_parallel_tool_use": "true"}.check(t, sent)
	paths{"choices.0.message.function_call.name": `"f"`, "choices.0.finish_reason": `"function_call"`, "choices.0.message.tool_calls": ""}.check(t, response[0])
	_, events := callTool(t, chat, messages, `{"stream":true,`+legacy, step)
	arguments := ""
	for _, event := range events {
		arguments += gjson.Get(event, "choices.0.delta.function_call.arguments").Str
	}
	if !equalJSON(arguments, `{"input":"x"}`) {
		t.Errorf("the stream's arguments are %s", arguments)
	}
}

func TestPrepare_AppliesMidConversationChanges(t *testing.T) {
	const claudeCode = `{"max_tokens":9000,"system":[{"type":"text","text":"x-anthropic-billing-header: a"},{"type":"text","text":"S"}],` +
		`"thinking":{"type":"adaptive"},"output_config":{"effort":"high"},"messages":[{"role":"user","content":"A"},` +
		`{"role":"system","content":"expired","clear_at":"next_user_message"},{"role":"assistant","content":"B"},{"role":"user","content":"C"},` +
		`{"role":"system","content":"D","clear_at":"next_user_message","output_config":{"effort":"low"}}]}`
	const toolChanges = `{"max_tokens":9,"tools":[{"type":"bash_20250124","name":"bash"},{"name":"old","input_schema":{}}],"messages":[{"role":"user","content":"A"},` +
		`{"role":"system","content":[{"type":"tool_removal","tool":{"type":"tool_reference","name":"old"}},{"type":"tool_addition","tool":` +
		`{"type":"tool_definition","definition":{"type":"text_editor_20250728","name":"str_replace_based_edit_tool"}}}]}]}`
	const update = `{"reasoning":{"effort":"high"},"tools":[{"type":"function","name":"old"}],"input":[{"role":"user","content":"A"},{"type":"configuration_update",` +
		`"reasoning":{"effort":"low"},"tools":{"remove":[{"type":"function","name":"old"}],"add":[{"definition":{"type":"function","name":"new"}}]}}]}`
	for _, test := range []struct {
		from, to    protocol.API
		model, body string
		expected    paths
	}{
		{messages, responses, "gpt-5.4-mini", claudeCode, paths{"input.#.content": `["S","A","B","C","D"]`, "reasoning.effort": `"low"`}},
		{messages, messages, "claude-haiku-4-5", claudeCode, paths{"messages.#.content": `["A","B","C","D"]`, "messages.3": `{"role":"user","content":"D"}`, "thinking.budget_tokens": "2048"}},
		{messages, messages, "claude-sonnet-4-6", claudeCode, paths{"output_config.effort": `"low"`}},
		{messages, chat, "gpt-4o", toolChanges, paths{"tools.#.function.name": `["bash","str_replace_based_edit_tool"]`, "tools.0.function.parameters.properties.command.type": `"string"`}},
		{messages, messages, "claude-haiku-4-5", toolChanges, paths{"tools.#.name": `["bash","str_replace_based_edit_tool"]`, "messages.#": "1"}},
		{responses, messages, "claude-opus-4-8", update, paths{"tools.#.name": `["new"]`, "output_config.effort": `"low"`}},
		{responses, responses, "gpt-5.4-mini", update, paths{"tools.#.name": `["new"]`, "reasoning.effort": `"low"`, "input.#": "1"}},
	} {
		translation, err := prepareIn(test.to, test.model, newRequest(test.from, test.body))
		test.expected.check(t, requireValid(t, test.model, translation, err))
	}
}

func TestPrepare_FollowsCurrentModelRules(t *testing.T) {
	const forced = `"tool_choice":{"type":"tool","name":"f"},` + messagesTool
	for _, test := range []struct {
		from, to      protocol.API
		model, fields string
		expected      paths
	}{
		{messages, messages, "claude-opus-5-6", forced, paths{"tool_choice": `{"type":"auto"}`, "messages.1.content": `"You must respond by calling the tool f."`}},
		{chat, messages, "claude-sonnet-5-6", `"tool_choice":"required",` + chatTool, paths{"tool_choice.type": `"auto"`, "system.#": "1"}},
		{chat, messages, "claude-sonnet-5-6", `"reasoning_effort":"none"`, paths{"thinking.type": `"adaptive"`, "output_config.effort": `"low"`}},
		{messages, messages, "claude-sonnet-5-6", `"speed":"fast","thinking":{"type":"disabled"}`, paths{"speed": "", "thinking": ""}},
		{messages, chat, "gpt-5.2", `"thinking":{"type":"between_tools"}`, paths{"reasoning_effort": `"none"`}},
		{chat, messages, "claude-haiku-5-5", "", paths{"max_tokens": "32000"}},
		{messages, responses, "gpt-5.6-sol", `"output_config":{"effort":"max"}`, paths{"reasoning.effort": `"max"`}},
		{messages, gemini, "gemini-4-neon", `"output_config":{"effort":"max"}`, paths{"generationConfig.thinkingConfig.thinkingLevel": `"XHIGH"`}},
		{chat, chat, "gpt-6-astra", `"reasoning_effort":"none",` + chatTool, paths{"reasoning.effort": `"low"`, "input.#": "1"}},
		{chat, chat, "gpt-5.4-pro", "", paths{"input.#": "1"}},
		{chat, chat, "gpt-5.4-mini", `"prompt_cache_options":{"ttl":"30m"}`, paths{"prompt_cache_options": ""}},
		{gemini, messages, "claude-haiku-4-5", `"generationConfig":{"responseMimeType":"application/json","responseJsonSchema":{"type":"OBJECT","properties":{"n":{"type":"INTEGER"}}}}`,
			paths{"output_config.format.schema.properties.n.type": `"integer"`}},
	} {
		translation, err := prepareIn(test.to, test.model, newRequest(test.from, formatMinimalRequest(test.from, test.fields)))
		test.expected.check(t, requireValid(t, test.model, translation, err))
		if strings.Contains(test.fields, "tool_choice") && !translation.RequiredCall.IsSet {
			t.Errorf("%s: the required call is not checked", test.model)
		}
	}
}

func TestRepair_MovesToolsToResponsesForUnknownDeployment(t *testing.T) {
	translation, err := translate.Prepare(newRequest(chat, formatMinimalRequest(chat, chatTool)), newDestination(chat, "production"))
	if err != nil || !translation.Repair("reasoning_effort", "Function tools with reasoning_effort are not supported for this model in /v1/chat/completions.") ||
		!translation.Repair("reasoning_effort", "Unsupported value: 'reasoning_effort' does not support 'none' with this model. Supported values are: 'low', 'medium', and 'high'.") ||
		translation.API != responses {
		t.Errorf("got %+v and error %v", translation, err)
	}
}

func TestPrepare_JoinsOutputsOfOneCall(t *testing.T) {
	const output = `{"type":"custom_tool_call_output","call_id":"c","output":"$"}`
	body := `{"input":[{"role":"user","content":"Hi"},{"type":"custom_tool_call","call_id":"c","name":"exec","input":"1"},` +
		strings.Replace(output, "$", "A", 1) + "," + strings.Replace(output, "$", "B", 1) + "]}"
	translation, err := prepareIn(chat, "gpt-4o", newRequest(responses, body))
	paths{"messages.#": "3", "messages.2.content": `"A\nB"`}.check(t, requireValid(t, "gpt-4o", translation, err))
}

func TestPrepare_RejectsCollidingToolNames(t *testing.T) {
	const plain, namespaced = `{"type":"function","name":"a__b"}`, `{"type":"namespace","name":"a","tools":[{"type":"function","name":"b"}]}`
	for _, tools := range []string{plain + "," + namespaced, namespaced + "," + plain} {
		if _, err := prepareIn(chat, "gpt-4o", newRequest(responses, formatMinimalRequest(responses, `"tools":[`+tools+`]`))); getSkipReason(err) != "two tools whose names collide" {
			t.Errorf("%s: %v", tools, err)
		}
	}
}
