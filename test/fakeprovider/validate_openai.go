package fakeprovider

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

var (
	gptName     = regexp.MustCompile(`^gpt-(\d+)(?:\.(\d))?`)
	oSeriesName = regexp.MustCompile(`^o\d`)
	toolName    = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	imageURL    = regexp.MustCompile(`^(https?://|data:image/[a-z]+;base64,)`)
)

func (v *validator) getGPTVersion() float64 { return parseVersion(gptName, v.model) }

// isGPTBefore reports whether the model is one of OpenAI's that precedes a GPT version.
func (v *validator) isGPTBefore(version float64) bool {
	return oSeriesName.MatchString(v.model) || 0 < v.getGPTVersion() && v.getGPTVersion() < version
}

// checkPromptCache follows promptCacheOptions in the catalog of @ai-sdk/openai.
func (v *validator) checkPromptCache() {
	v.requireSupport(!v.has("prompt_cache_options") || !v.isGPTBefore(5.6), "unsupported_parameter", "prompt_cache_options",
		"Unsupported parameter: 'prompt_cache_options' is not supported with this model.")
}

func (v *validator) isReasoningModel() bool {
	return v.getGPTVersion() >= 5 || oSeriesName.MatchString(v.model)
}

// checkEffort checks the reasoning effort at a path, and returns the one in effect.
func (v *validator) checkEffort(path string) string {
	effort := v.body.Get(path)
	v.checkEnum(effort, path, "none minimal low medium high xhigh max")
	v.require(!isPresent(effort) || v.getGPTVersion() == 0 || v.isReasoningModel(), "Unsupported parameter: '%s' is not supported with this model.", path)
	v.require(effort.Str != "none" || !v.isReasoningModel() || v.getGPTVersion() > 5,
		"Unsupported value: '%s' does not support 'none' with this model.", path)
	if efforts, found := findGPTEfforts(v.model); found && isPresent(effort) {
		if path == "reasoning_effort" {
			efforts = strings.TrimSuffix(efforts, " max")
		}
		v.requireSupport(containsWord(efforts, effort.Str), "unsupported_value", path,
			"Unsupported value: '%s' does not support '%s' with this model. Supported values are: '%s'.", path, effort.Str, strings.ReplaceAll(efforts, " ", "', '"))
	}
	switch {
	case isPresent(effort):
		return effort.Str
	case !v.isReasoningModel() || 5 < v.getGPTVersion() && v.getGPTVersion() < 5.5:
		return "none"
	default:
		return "medium"
	}
}

func (v *validator) checkOpenAISampling(effort string) {
	v.checkRange("temperature", 0, 2)
	v.checkRange("top_p", 0, 1)
	if v.isReasoningModel() && effort != "none" {
		v.require(!v.isNonDefault("temperature"), "Unsupported parameter: 'temperature' is not supported with this model.")
		v.require(!v.isNonDefault("top_p"), "Unsupported parameter: 'top_p' is not supported with this model.")
		v.require(!v.body.Get("logprobs").Bool(), "Unsupported parameter: 'logprobs' is not supported with this model.")
	}
}

// checkOpenAISchema checks the schema that a tool or an output format contains in the named member.
func (v *validator) checkOpenAISchema(parent gjson.Result, location, name string) {
	schema := parent.Get(name)
	v.require(!isPresent(schema) || schema.IsObject(), "Invalid type for '%s.%s': expected an object.", location, name)
	v.checkSchemaTypes(schema, location)
	if !parent.Get("strict").Bool() || !isPresent(schema) {
		return
	}
	v.require(schema.Get("type").Str == "object", "Invalid schema for '%s': the root must be of type 'object'.", location)
	walkSchemas(schema, func(s gjson.Result) {
		if s.Get("type").Str != "object" {
			return
		}
		v.require(s.Get("additionalProperties").Type == gjson.False,
			"Invalid schema for '%s': 'additionalProperties' is required to be supplied and to be false.", location)
		for key := range s.Get("properties").ForEach {
			listed := slices.ContainsFunc(s.Get("required").Array(), func(r gjson.Result) bool { return r.Str == key.Str })
			v.require(listed, "Invalid schema for '%s': 'required' must include every key in properties. Missing '%s'.", location, key.Str)
		}
	})
}

// checkToolChoice checks tool_choice, given the paths of the chosen name and of the tools' names.
func (v *validator) checkToolChoice(chosen, names string) {
	if choice := v.body.Get("tool_choice"); choice.Type == gjson.String {
		v.checkEnum(choice, "tool_choice", "auto required none")
	}
	if name := v.body.Get(chosen); isPresent(name) {
		v.require(strings.Contains(v.body.Get(names).Raw, name.Raw), "Invalid value for 'tool_choice': no tool named %s is in 'tools'.", name.Raw)
	}
}

func (v *validator) checkEmbeddings() {
	v.checkRequired(v.body, "", "input")
	if !v.lenient {
		v.checkKnownFields(v.body, "", "model input encoding_format dimensions user")
	}
}
