package chat

import (
	"slices"

	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/models"
	"github.com/llm-resilience/operator/internal/sidecar/protocol/openai"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// Codec translates Chat Completions to and from the intermediate form.
type Codec struct{}

var samplingNames = ir.SamplingNames{
	Temperature: "temperature", TopP: "top_p", Seed: "seed",
	FrequencyPenalty: "frequency_penalty", PresencePenalty: "presence_penalty",
}

// droppedFields are the optional parameters that translation drops.
var droppedFields = []string{
	"user", "safety_identifier", "metadata", "service_tier", "verbosity", "prediction", "usage", "store",
	"prompt_cache_key", "prompt_cache_retention", "prompt_cache_options", "cache_control", "chat_template_kwargs",
	"min_p", "repetition_penalty", "reasoning_format", "include_reasoning", "thinking", "enable_thinking", "safe_prompt", "random_seed",
}

// requestFields are the members of a request that are translated, validated or dropped.
var requestFields = slices.Concat(droppedFields, []string{
	"model", "messages", "stream", "stream_options", "tools", "tool_choice", "parallel_tool_calls", "response_format",
	"functions", "function_call", "web_search_options", "data_sources",
	"max_tokens", "max_completion_tokens", "stop", "reasoning_effort", "reasoning", "n", "modalities",
	"temperature", "top_p", "top_k", "seed", "frequency_penalty", "presence_penalty",
})

// ListOptionalParameters returns the paths that a repair may remove from a request, and from a history's responses.
func (Codec) ListOptionalParameters() (request, history []string) {
	return slices.Concat(droppedFields, []string{
		"stream_options", "parallel_tool_calls", "reasoning", "top_k", "seed", "frequency_penalty", "presence_penalty",
		"tools[].function.strict", "tools[].cache_control", "messages[].name", "messages[].cache_control",
		"messages[].content[].cache_control", "messages[].content[].prompt_cache_breakpoint",
	}), []string{
		"messages[].reasoning", "messages[].reasoning_content", "messages[].reasoning_details", "messages[].thinking_blocks",
		"messages[].annotations", "messages[].provider_specific_fields", "messages[].extra_content",
		"messages[].tool_calls[].extra_content", "messages[].tool_calls[].index",
	}
}

// ReadSettings reads the generation parameters.
func (Codec) ReadSettings(r *ir.Request, top rawjson.Object) {
	r.Fields = ir.FieldNames{History: "messages", Tools: "tools", ToolChoice: "tool_choice", Format: "response_format", Stop: "stop"}
	r.MaxTokens = r.ReadLimit(r.Enter(top, findLimitName(top)))
	r.Sampling = samplingNames.Read(&r.Validator, top)
	r.Sampling.TopK = r.ReadNumber(r.Enter(top, "top_k"))
	r.StopSequences = r.ReadTexts(r.Enter(top, "stop"))
	r.StreamUsage = r.Enter(top, "stream_options").Get("include_usage").IsTrue()
	r.Effort = models.ParseEffort(r.Enter(top, "reasoning_effort").Unescape())
	if r.Effort == 0 {
		r.Effort = models.ParseEffort(r.Enter(top, "reasoning").Get("effort").Unescape())
	}
	format := r.ReadObject(r.Enter(top, "response_format"))
	openai.ReadFormat(r, format.Get("type"), r.ReadObject(format.Get("json_schema")))
	openai.ReadToolChoice(r, top)
	// The legacy form has one call per response.
	r.ToolChoice.DisableParallel = r.ToolChoice.DisableParallel || top.Get("functions").IsNonEmpty()
	if choice := top.Get("function_call"); choice.IsObject() {
		r.ToolChoice.Mode, r.ToolChoice.AllowedNames = ir.ChoiceRequired, []rawjson.Text{choice.Get("name").Text()}
	} else if choice == `"none"` {
		r.ToolChoice.Mode = ir.ChoiceNone
	}
}

func findLimitName(top rawjson.Object) string {
	if top.Get(models.MaxCompletionTokens) != "" {
		return models.MaxCompletionTokens
	}
	return models.MaxTokens
}

// ReadRequest reads the rest of a request.
func (Codec) ReadRequest(r *ir.Request, top rawjson.Object) {
	r.Require(r.Enter(top, "n").Int() <= 1, ir.MultipleCandidates)
	r.RejectPresent(top, ir.Logprobs, "logprobs", "top_logprobs")
	r.RejectPresent(top, ir.MediaOutput, "audio")
	r.Require(!r.Enter(top, "logit_bias").IsNonEmpty(), "a logit bias")
	for modality := range r.ReadArray(r.Enter(top, "modalities")) {
		r.Require(modality == `"text"`, ir.MediaOutput)
	}
	r.CheckKnownFields(top, "", ir.UnknownField, requestFields...)
	if top.Get("web_search_options") != "" {
		r.DropHostedTool("web_search", "web_search_options")
	}
	if top.Get("data_sources").IsNonEmpty() {
		r.DropHostedTool("data_sources", "data_sources")
	}
	for function := range r.ReadArray(r.Enter(top, "functions")) {
		openai.ReadFunction(r, ir.ToolForm{Kind: ir.LegacyFunction}, r.ReadObject(function), "")
	}
	readTools(r, r.Enter(top, "tools"))
	for message := range r.ReadArray(r.Enter(top, "messages")) {
		readMessage(r, r.ReadObject(message))
	}
}

func readTools(r *ir.Request, tools rawjson.Value) {
	for value := range r.ReadArray(tools) {
		switch tool := r.ReadObject(value); {
		case isFunction(tool):
			openai.ReadFunction(r, ir.ToolForm{}, r.ReadObject(tool.Get("function")), "")
		case tool.Get("type") == `"custom"`:
			openai.ReadCustomTool(r, "", r.ReadObject(tool.Get("custom")), "")
		default:
			r.DropHostedTool(tool.Get("type").Unescape(), "tools[].type")
		}
	}
}

func isFunction(toolOrCall rawjson.Object) bool {
	kind := toolOrCall.Get("type")
	return kind == "" || kind == `"function"`
}

func readMessage(r *ir.Request, message rawjson.Object) {
	r.CheckKnownFields(message, "messages[].", ir.UnknownContent, "role", "content", "tools", "function_call", "tool_calls", "tool_call_id", "refusal",
		"name", "id", "annotations", "parsed", "cache_control", "provider_specific_fields",
		"reasoning", "reasoning_content", "reasoning_details", "thinking_blocks", "extra_content")
	content := readContent(r, message.Get("content"))
	role := message.Get("role").Unescape()
	if role == "tool" {
		r.AddToolResult(r.ReadText(message.Get("tool_call_id")), "", ir.ToolResult{Parts: content})
		return
	}
	if role == "function" {
		r.AddToolResult("", r.ReadText(message.Get("name")), ir.ToolResult{Parts: content})
		return
	}
	readTools(r, message.Get("tools"))
	r.BeginMessage(r.ReadRole(role))
	r.AddParts(content...)
	r.AddParts(ir.TextPart(r.ReadText(message.Get("refusal"))))
	for value := range r.ReadArray(message.Get("tool_calls")) {
		call := r.ReadObject(value)
		r.CheckKnownFields(call, "messages[].tool_calls[].", ir.UnknownContent,
			"type", "id", "index", "function", "custom", "extra_content", "provider_specific_fields", "cache_control")
		if custom := r.ReadObject(call.Get("custom")); call.Get("type") == `"custom"` {
			r.AddToolCall(r.ReadText(call.Get("id")), r.ReadText(custom.Get("name")), openai.ReadCustomInput(r, custom.Get("input")))
			continue
		}
		r.Require(isFunction(call), ir.UnknownTool)
		readFunctionCall(r, r.ReadText(call.Get("id")), call.Get("function"))
	}
	if function := message.Get("function_call"); function.IsNonEmpty() {
		readFunctionCall(r, "", function)
	}
}

func readFunctionCall(r *ir.Request, id rawjson.Text, value rawjson.Value) {
	function := r.ReadObject(value)
	r.AddToolCall(id, r.ReadText(function.Get("name")), ir.NewArguments(function.Get("arguments")))
}

func readContent(r *ir.Request, content rawjson.Value) []ir.Part {
	return r.ReadContent(content, func(part rawjson.Object) ir.Part {
		r.CheckKnownFields(part, "messages[].content[].", ir.UnknownContent, "type", "text", "refusal", "image_url", "file", "input_audio",
			"id", "index", "annotations", "cache_control", "prompt_cache_breakpoint")
		switch part.Get("type").Unescape() {
		case "text":
			return ir.TextPart(r.ReadRequiredText(part.Get("text")))
		case "refusal":
			return ir.TextPart(r.ReadRequiredText(part.Get("refusal")))
		case "image_url":
			return readImage(r, part.Get("image_url"))
		case "file":
			file := r.ReadObject(part.Get("file"))
			return openai.ReadFile(r, file.Get("file_data"), file.Get("filename"))
		case "input_audio":
			audio := r.ReadObject(part.Get("input_audio"))
			return r.ReadInlineMedia("audio/"+r.ReadText(audio.Get("format")), r.ReadText(audio.Get("data")))
		default:
			r.RejectField(ir.UnknownContent, "messages[].content[].type")
			return ir.Part{}
		}
	})
}

func readImage(r *ir.Request, value rawjson.Value) ir.Part {
	if value.IsString() {
		return r.ReadMediaURL(ir.KindImage, value.Text())
	}
	image := r.ReadObject(value)
	part := r.ReadMediaURL(ir.KindImage, r.ReadText(image.Get("url")))
	part.Detail = r.ReadText(image.Get("detail"))
	return part
}
