package fakeprovider

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// responsesFields is ResponseCreateParams of the openai package, and client_metadata, which Codex sends.
const responsesFields = `model input background context_management conversation include instructions max_output_tokens
	max_tool_calls metadata moderation parallel_tool_calls previous_response_id prompt prompt_cache_key prompt_cache_options
	prompt_cache_retention reasoning safety_identifier service_tier store stream stream_options temperature text tool_choice
	tools top_logprobs top_p truncation user access_programs background_options image storage_routing client_metadata`

// itemFields are those of every input item. Codex sends the last only to its built-in provider, OpenAI (openai/codex#30161).
const itemFields = "type id internal_chat_message_metadata_passthrough "

var (
	responsesToolName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,128}$`)
	responsesCallID   = regexp.MustCompile(`^.{1,64}$`)
	itemIDPrefixes    = map[string]string{"message": "msg", "function_call": "fc", "custom_tool_call": "ctc", "reasoning": "rs"}
)

func (v *validator) checkResponses() {
	stateful := v.has("previous_response_id") || v.has("conversation") || v.has("prompt")
	input := v.body.Get("input")
	v.require(stateful || isPresent(input) && input.Raw != "[]", "Missing required parameter: 'input'.")
	v.checkResponsesOrder(getElements(input), stateful)
	if v.lenient {
		return
	}
	v.checkKnownFields(v.body, "", responsesFields)
	v.checkResponsesModel()
	v.checkPromptCache()
	for i, item := range getElements(input) {
		v.checkResponsesItem(item, formatIndex("input", i))
	}
	v.checkOpenAISampling(v.checkEffort("reasoning.effort"))
	v.checkRange("max_output_tokens", 16, math.MaxInt32)
	v.checkKnownFields(v.body.Get("stream_options"), "stream_options", "include_obfuscation")
	v.checkToolChoice("tool_choice.name", "[tools.#.name,tools.#.tools.#.name,input.#.tools.#.name,input.#.tools.#.tools.#.name]")
	v.checkResponsesTools(v.body.Get("tools"), "tools")
	format := v.body.Get("text.format")
	v.checkEnum(format.Get("type"), "text.format.type", "text json_object json_schema")
	if format.Get("type").Str == "json_schema" {
		v.checkPattern(format.Get("name"), "text.format.name", toolName)
		v.checkRequired(format, "text.format", "schema")
		v.checkOpenAISchema(format, "text.format", "schema")
	}
}

// checkResponsesOrder pairs calls with outputs, and reasoning with what it led to.
func (v *validator) checkResponsesOrder(items []gjson.Result, stateful bool) {
	open := map[string]bool{}
	for i, item := range items {
		switch id := item.Get("call_id").Str; item.Get("type").Str {
		case "item_reference":
			stateful = true
		case "function_call", "custom_tool_call":
			v.require(!open[id], "Duplicate function call with call_id %s.", id)
			open[id] = true
		case "function_call_output", "custom_tool_call_output":
			v.require(open[id] || stateful, "No tool call found for function call output with call_id %s.", id)
			delete(open, id)
		case "reasoning":
			v.require(v.lenient || i+1 < len(items) && v.continuesReasoning(items[i+1]),
				"Item '%s' of type 'reasoning' was provided without its required following item.", item.Get("id").Str)
		}
	}
	v.require(len(open) == 0, "No tool output found for function call %s.", slices.Sorted(maps.Keys(open)))
}

// continuesReasoning knows stored output by its id, and other output by its kind.
func (v *validator) continuesReasoning(item gjson.Result) bool {
	output := item.Get("role").Str == "assistant" || strings.HasSuffix(item.Get("type").Str, "_call")
	return isPresent(item.Get("id")) || output && v.body.Get("store").Type == gjson.False
}

func (v *validator) checkResponsesItem(item gjson.Result, location string) {
	kind, id := item.Get("type").Str, item.Get("id")
	if prefix := itemIDPrefixes[kind]; isPresent(id) {
		v.require(strings.HasPrefix(id.Str, prefix), "Invalid '%s.id': '%s'. Expected an ID that begins with '%s'.", location, id.Str, prefix)
	}
	switch kind {
	case "", "message":
		v.checkKnownFields(item, location, itemFields+"role content status phase")
		v.checkRequired(item, location, "role content")
		v.checkEnum(item.Get("role"), location+".role", "system developer user assistant")
		v.checkResponsesParts(item.Get("content"), location+".content", item.Get("role").Str == "assistant")
	case "function_call":
		v.checkKnownFields(item, location, itemFields+"call_id name namespace arguments status async caller")
		v.checkPattern(item.Get("call_id"), location+".call_id", responsesCallID)
		v.checkPattern(item.Get("name"), location+".name", responsesToolName)
		v.require(item.Get("arguments").Type == gjson.String, "Invalid type for '%s.arguments': expected a string.", location)
	case "custom_tool_call":
		v.checkKnownFields(item, location, itemFields+"call_id name namespace input status async caller")
		v.checkPattern(item.Get("call_id"), location+".call_id", responsesCallID)
		v.checkPattern(item.Get("name"), location+".name", responsesToolName)
		v.require(item.Get("input").Type == gjson.String, "Invalid type for '%s.input': expected a string.", location)
	case "additional_tools":
		v.checkKnownFields(item, location, itemFields+"role tools")
		v.checkRequired(item, location, "role tools")
		v.checkResponsesTools(item.Get("tools"), location+".tools")
	case "function_call_output", "custom_tool_call_output":
		v.checkKnownFields(item, location, itemFields+"call_id name namespace output status caller")
		v.checkPattern(item.Get("call_id"), location+".call_id", responsesCallID)
		v.require(item.Get("output").Type == gjson.String || item.Get("output").IsArray(),
			"Invalid type for '%s.output': expected a string or an array.", location)
		v.checkResponsesParts(item.Get("output"), location+".output", false)
	case "reasoning":
		v.checkRequired(item, location, "summary")
	}
}

func (v *validator) checkResponsesParts(parts gjson.Result, location string, assistant bool) {
	kinds := "input_text input_image input_file"
	if assistant {
		kinds = "output_text refusal"
	}
	for i, part := range getElements(parts) {
		location := formatIndex(location, i)
		v.checkRequired(part, location, "type")
		v.checkEnum(part.Get("type"), location+".type", kinds)
		v.checkKnownFields(part, location, "type text refusal annotations logprobs image_url detail file_id file_data file_url filename prompt_cache_breakpoint")
		switch kind := part.Get("type").Str; {
		case strings.HasSuffix(kind, "_text"):
			v.checkRequired(part, location, "text")
		case kind == "input_image" && !isPresent(part.Get("file_id")):
			v.checkPattern(part.Get("image_url"), location+".image_url", imageURL)
		case isPresent(part.Get("file_data")):
			v.checkRequired(part, location, "filename")
			v.require(!strings.HasPrefix(part.Get("file_data").Str, "data:audio/"), "Invalid '%s.file_data': unsupported MIME type.", location)
		}
	}
}
