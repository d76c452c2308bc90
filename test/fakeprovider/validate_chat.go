package fakeprovider

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const chatFields = `model messages audio frequency_penalty function_call functions logit_bias logprobs max_completion_tokens
	max_tokens metadata modalities moderation n parallel_tool_calls prediction presence_penalty prompt_cache_key
	prompt_cache_options prompt_cache_retention reasoning_effort response_format safety_identifier seed service_tier stop store stream
	stream_options temperature tool_choice tools top_logprobs top_p user verbosity web_search_options`

const maxChatCallID = 40

func (v *validator) checkChat() {
	messages := getElements(v.body.Get("messages"))
	v.require(len(messages) > 0, "Missing required parameter: 'messages'.")
	v.checkChatOrder(messages)
	if v.lenient {
		// Source: ChatCompletionToolsParam in vLLM, whose only type is "function".
		for i, tool := range getElements(v.body.Get("tools")) {
			v.require(!containsWord("custom namespace", tool.Get("type").Str), "%s.type: Input should be 'function'", formatIndex("tools", i))
		}
		return
	}
	if v.err == nil && responsesOnly.MatchString(v.model) {
		// Source: the error that openai/codex#1306 quotes.
		v.requireSupport(false, "", "model", "This model is only supported in v1/responses and not in v1/chat/completions.")
		v.details.status = http.StatusNotFound
	}
	v.checkPromptCache()
	v.checkKnownFields(v.body, "", chatFields)
	for i, message := range messages {
		v.checkChatMessage(message, formatIndex("messages", i))
	}
	effort := v.checkEffort("reasoning_effort")
	v.checkOpenAISampling(effort)
	v.checkChatTools(effort)
	v.checkChatLimits()
	v.require(!v.has("stream_options") || v.body.Get("stream").Bool(), "The 'stream_options' parameter is only allowed when 'stream' is enabled.")
	v.checkEnum(v.body.Get("response_format.type"), "response_format.type", "text json_object json_schema")
	if v.body.Get("response_format.type").Str == "json_schema" {
		format := v.body.Get("response_format.json_schema")
		v.checkPattern(format.Get("name"), "response_format.json_schema.name", toolName)
		v.checkOpenAISchema(format, "response_format.json_schema", "schema")
	}
}

// checkChatOrder requires one tool message per call, directly after the message that made the calls.
func (v *validator) checkChatOrder(messages []gjson.Result) {
	open := map[string]bool{}
	checkNoOpenCalls := func() {
		v.require(len(open) == 0, "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. "+
			"These did not have response messages: %s", slices.Sorted(maps.Keys(open)))
	}
	for i, message := range messages {
		location := formatIndex("messages", i)
		v.checkRequired(message, location, "role")
		v.checkEnum(message.Get("role"), location+".role", "system developer user assistant tool function")
		if id := message.Get("tool_call_id").Str; message.Get("role").Str == "tool" {
			v.require(open[id], "Invalid parameter: '%s' has role 'tool', and must be a response to a preceding message with 'tool_calls'.", location)
			delete(open, id)
			continue
		}
		checkNoOpenCalls()
		for _, call := range getElements(message.Get("tool_calls")) {
			v.require(!open[call.Get("id").Str], "Invalid '%s.tool_calls': duplicate id %s.", location, call.Get("id").Raw)
			open[call.Get("id").Str] = true
		}
	}
	checkNoOpenCalls()
}

func (v *validator) checkChatMessage(message gjson.Result, location string) {
	role, calls := message.Get("role").Str, message.Get("tool_calls")
	v.checkKnownFields(message, location, "role content name tool_calls tool_call_id refusal audio function_call annotations")
	v.require(isPresent(message.Get("content")) || isPresent(calls) || isPresent(message.Get("refusal")) || isPresent(message.Get("audio")),
		"Invalid value for '%s.content': expected a string, got null.", location)
	v.require(calls.Raw != "[]" && message.Get("content").Raw != "[]", "Invalid '%s': empty array. Expected an array with minimum length 1.", location)
	v.require(v.model != "o1-mini" || role != "system", "Unsupported value: '%s.role' does not support 'system' with this model.", location)

	kinds := map[string]string{"user": "text image_url input_audio file", "assistant": "text refusal"}[role]
	if kinds == "" {
		kinds = "text"
	}
	for i, part := range getElements(message.Get("content")) {
		location, kind := formatIndex(location+".content", i), part.Get("type")
		v.checkEnum(kind, location+".type", kinds)
		v.checkRequired(part, location, "type "+kind.Str)
		v.checkKnownFields(part, location, "type prompt_cache_breakpoint "+kind.Str)
		if kind.Str == "image_url" {
			v.checkPattern(part.Get("image_url.url"), location+".image_url.url", imageURL)
		}
		if isPresent(part.Get("file.file_data")) {
			v.checkRequired(part, location, "file.filename")
		}
	}
	for i, call := range getElements(calls) {
		location, id := formatIndex(location+".tool_calls", i), call.Get("id").Str
		v.checkRequired(call, location, "type")
		v.require(id != "" && len(id) <= maxChatCallID, "Invalid '%s.id': expected a string of length 1 to %d, but got %d.", location, maxChatCallID, len(id))
		if call.Get("type").Str == "function" {
			v.checkPattern(call.Get("function.name"), location+".function.name", toolName)
			v.require(call.Get("function.arguments").Type == gjson.String, "Invalid type for '%s.function.arguments': expected a string.", location)
		}
	}
}

func (v *validator) checkChatTools(effort string) {
	tools := getElements(v.body.Get("tools"))
	for _, name := range []string{"tool_choice", "parallel_tool_calls"} {
		v.require(len(tools) > 0 || !v.has(name), "Invalid value for '%s': it is only allowed when 'tools' are specified.", name)
	}
	// Source: chatFunctionToolsWithReasoning in the catalog. A model without the effort "none" accepts no tools here.
	v.require(len(tools) == 0 || v.getGPTVersion() < 5.4 || effort == "none",
		"Function tools with reasoning_effort are not supported for %s in /v1/chat/completions. Please use /v1/responses instead.", v.model)
	v.checkToolChoice("tool_choice.function.name", "tools.#.function.name")
	for i, tool := range tools {
		location := formatIndex("tools", i)
		v.checkRequired(tool, location, "type")
		v.checkEnum(tool.Get("type"), location+".type", "function custom")
		v.checkKnownFields(tool, location, "type function custom")
		if function := tool.Get("function"); tool.Get("type").Str == "function" {
			v.checkKnownFields(function, location+".function", "name description parameters strict")
			v.checkPattern(function.Get("name"), location+".function.name", toolName)
			v.checkOpenAISchema(function, location+".function", "parameters")
		}
	}
}

func (v *validator) checkChatLimits() {
	v.require(!v.has("max_tokens") || !v.isReasoningModel(),
		"Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
	v.require(!v.has("max_tokens") || !v.has("max_completion_tokens"), "Setting 'max_tokens' and 'max_completion_tokens' at the same time is not supported.")
	v.require(len(getElements(v.body.Get("stop"))) <= 4, "Invalid 'stop': array too long. Expected an array with maximum length 4.")
	noStop := v.model == "o3" || strings.HasPrefix(v.model, "o4-mini")
	v.require(!v.has("stop") || !noStop, "Unsupported parameter: 'stop' is not supported with this model.")
	switch {
	case strings.HasPrefix(v.model, "gpt-4o"):
		v.checkOutputLimit(16384)
	case v.getGPTVersion() == 4.1:
		v.checkOutputLimit(32768)
	default:
		v.checkOutputLimit(128000)
	}
}
