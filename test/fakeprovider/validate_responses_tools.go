package fakeprovider

import (
	"github.com/tidwall/gjson"
)

const responsesLiteHeader = "X-OpenAI-Internal-Codex-Responses-Lite"

// checkResponsesModel applies the rules that depend on the model.
func (v *validator) checkResponsesModel() {
	// Source: the error that openai/codex#31022 and Wei-Shaw/sub2api#4771 quote. Codex's model list
	// sets use_responses_lite from GPT-5.6 on.
	v.requireSupport(v.header.Get(responsesLiteHeader) == "" || !v.isGPTBefore(5.6), "unsupported_value", "model",
		"This model is not supported when using %s.", responsesLiteHeader)
	// Source: reasoningContext in the catalog of @ai-sdk/openai, up to GPT-5.2. Recorded exchanges
	// show that GPT-5.4 and 5.5 accept the value.
	v.requireSupport(v.body.Get("reasoning.context").Str != "all_turns" || !v.isGPTBefore(5.4), "unsupported_value", "reasoning.context",
		"Unsupported value: 'all_turns' is not supported with the '%s' model. Supported values are: 'auto' and 'current_turn'.", v.model)
	for i, item := range getElements(v.body.Get("input")) {
		// Source: configurationUpdates in the same catalog. Codex sends additional_tools only with
		// responsesLiteHeader, so the same models are assumed to reject both.
		kind, location := item.Get("type").Str, formatIndex("input", i)+".type"
		v.requireSupport(!containsWord("additional_tools configuration_update", kind) || !v.isGPTBefore(5.6), "unsupported_value", location,
			"Unsupported value: '%s' is not supported with the '%s' model.", kind, v.model)
	}
}

// checkResponsesTools checks a list of tools. Source: FunctionTool, CustomTool and NamespaceTool in the openai package.
func (v *validator) checkResponsesTools(tools gjson.Result, location string) {
	const commonFields = "type name description allowed_callers async defer_loading "
	for i, tool := range getElements(tools) {
		location, kind := formatIndex(location, i), tool.Get("type").Str
		v.checkRequired(tool, location, "type")
		switch kind {
		case "function":
			v.checkKnownFields(tool, location, commonFields+"parameters strict output_schema")
			v.checkOpenAISchema(tool, location, "parameters")
		case "custom":
			v.checkKnownFields(tool, location, commonFields+"format")
			v.checkEnum(tool.Get("format.type"), location+".format.type", "text grammar")
			// Source: OpenAI's guide "Using GPT-5", which introduces custom tools.
			v.requireSupport(!v.isGPTBefore(5), "invalid_value", "tools", "Invalid value: 'custom'.")
		case "namespace":
			v.checkKnownFields(tool, location, "type name description tools")
			v.checkRequired(tool, location, "description tools")
			for j, member := range getElements(tool.Get("tools")) {
				v.checkEnum(member.Get("type"), formatIndex(location+".tools", j)+".type", "function custom")
			}
			v.checkResponsesTools(tool.Get("tools"), location+".tools")
		default:
			continue
		}
		v.checkPattern(tool.Get("name"), location+".name", responsesToolName)
	}
}
