package fakeprovider

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

var (
	claudeName  = regexp.MustCompile(`claude-(?:[a-z]+-)?(\d)(?:-(\d)\b)?`)
	alwaysThink = regexp.MustCompile(`fable|mythos`)
	schemaRef   = regexp.MustCompile(`"\$ref"\s*:\s*"#(?:/[^/"]+/([^"]+))?"`)
)

// getClaudeVersion returns the model's version, or 0 for a model of another family.
func (v *validator) getClaudeVersion() float64 {
	if alwaysThink.MatchString(v.model) {
		return 5
	}
	return parseVersion(claudeName, v.model)
}

// checkClaudeRules are those that depend on the model.
func (v *validator) checkClaudeRules(turns []gjson.Result) {
	mode := v.body.Get("thinking.type").Str
	thinking := mode == "enabled" || mode == "adaptive"
	v.checkClaudeThinking(mode)
	v.checkClaudeSampling(thinking)
	v.checkClaudeOutput()
	v.checkClaudeCatalog(mode)
	if len(turns) == 0 || turns[len(turns)-1].Get("role").Str != "assistant" {
		return
	}
	blocks := turns[len(turns)-1].Get("content").Array()
	if len(blocks) == 0 {
		return
	}
	last := blocks[len(blocks)-1]
	if serverBlock.MatchString(last.Get("type").Str) {
		return // A paused turn is sent back to be continued.
	}
	v.require(v.getClaudeVersion() < 4.6 && !thinking,
		"This model does not support assistant message prefill. The conversation must end with a user message.")
	text := last.Str + last.Get("text").Str
	v.require(text == strings.TrimRight(text, " \t\r\n"), "messages: final assistant content cannot end with trailing whitespace")
}

// checkClaudeCatalog applies the model's row of claudeModels.
func (v *validator) checkClaudeCatalog(mode string) {
	model, found := findClaudeModel(v.model)
	if !found {
		return
	}
	effort := v.body.Get("output_config.effort").Str
	v.require(effort == "" || model.efforts != "", "This model does not support the effort parameter.")
	v.require(effort == "" || containsWord(model.efforts, effort), "This model does not support effort level '%s'.", effort)
	v.require(mode != "disabled" || containsWord(model.disabledEfforts, cmp.Or(effort, "high")), "thinking.type: %q is not supported for this model.", mode)
	v.require(mode != "between_tools" || model.betweenTools, "thinking.type: %q is not supported for this model.", mode)
	v.require(model.forcedToolUse || !containsWord("any tool", v.body.Get("tool_choice.type").Str),
		`tool_choice: type "tool" and "any" are not supported for this model.`)
	v.require(model.speed || v.body.Get("speed").Str != "fast", "'%s' does not support the `speed` parameter.", v.model)
}

func (v *validator) checkClaudeThinking(mode string) {
	v.checkEnum(v.body.Get("thinking.type"), "thinking.type", "enabled adaptive disabled between_tools")
	unsupported := map[string]bool{
		"enabled":  v.getClaudeVersion() >= 4.7,
		"adaptive": v.getClaudeVersion() > 0 && v.getClaudeVersion() <= 4.5,
		"disabled": alwaysThink.MatchString(v.model),
	}
	v.require(!unsupported[mode], "thinking.type: %q is not supported for this model.", mode)
	// Source: the error that anthropics/claude-code#11971 and router-for-me/CLIProxyAPI#4957 quote.
	clearsThinking := v.has(`context_management.edits.#(type%"clear_thinking_*")`)
	v.require(!clearsThinking || mode == "enabled" || mode == "adaptive" || mode == "" && v.getClaudeVersion() >= 5,
		"`clear_thinking_20251015` strategy requires `thinking` to be enabled or adaptive")
	if mode == "enabled" {
		v.checkRequired(v.body, "", "thinking.budget_tokens")
		v.checkRange("thinking.budget_tokens", 1024, v.body.Get("max_tokens").Num-1)
		forced := slices.Contains([]string{"any", "tool"}, v.body.Get("tool_choice.type").Str)
		v.require(!forced, "Thinking may not be enabled when tool_choice forces tool use.")
	}
}

func (v *validator) checkClaudeSampling(thinking bool) {
	v.checkRange("temperature", 0, 1)
	v.checkRange("top_p", 0, 1)
	switch {
	case v.getClaudeVersion() >= 4.7:
		v.require(!v.isNonDefault("temperature"), "`temperature` is deprecated for this model.")
		v.require(!v.isNonDefault("top_p"), "`top_p` is deprecated for this model.")
		v.require(!v.has("top_k"), "`top_k` is deprecated for this model.")
	case thinking:
		v.require(!v.isNonDefault("temperature"), "`temperature` may only be set to 1 when thinking is enabled.")
		v.require(!v.has("top_k"), "`top_k` must be unset when thinking is enabled.")
		v.checkRange("top_p", 0.95, 1)
	}
	v.require(v.getClaudeVersion() < 4.1 || !v.has("temperature") || !v.has("top_p"), "`temperature` and `top_p` cannot both be specified for this model.")
}

func (v *validator) checkClaudeOutput() {
	switch version := v.getClaudeVersion(); {
	case version == 3:
		v.checkOutputLimit(4096)
	case version == 3.5:
		v.checkOutputLimit(8192)
	case version > 0 && version <= 4.5:
		v.checkOutputLimit(64000)
	default:
		v.checkOutputLimit(128000)
	}
	effort := v.body.Get("output_config.effort")
	v.checkEnum(effort, "output_config.effort", "low medium high xhigh max")
	v.require(effort.Str != "xhigh" || v.getClaudeVersion() >= 4.7, "This model does not support effort level 'xhigh'.")
	if format := v.body.Get("output_config.format"); isPresent(format) {
		v.checkKnownFields(format, "output_config.format", "type schema")
		v.checkRequired(format, "output_config.format", "type schema")
		v.checkClaudeSchema(format.Get("schema"), "output_config.format.schema")
	}
}

func (v *validator) checkClaudeSchema(schema gjson.Result, location string) {
	v.checkSchemaTypes(schema, location)
	walkSchemas(schema, func(s gjson.Result) {
		for keyword := range strings.FieldsSeq("minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength") {
			v.require(!s.Get(keyword).Exists(), "%s: property '%s' is not supported", location, keyword)
		}
		closed := s.Get("type").Str != "object" || s.Get("additionalProperties").Type == gjson.False
		v.require(closed, "%s: For 'object' type, 'additionalProperties' must be explicitly set to false", location)
	})
	definitions := schema.Get("$defs").Map()
	maps.Copy(definitions, schema.Get("definitions").Map())
	v.require(!isRecursive(schema, definitions, []string{""}), "%s: Circular reference detected. Recursive schemas are not supported", location)
}

// isRecursive reports whether a schema refers to one on the path that led to it. The root is named "".
func isRecursive(schema gjson.Result, definitions map[string]gjson.Result, path []string) bool {
	return slices.ContainsFunc(schemaRef.FindAllStringSubmatch(schema.Raw, -1), func(ref []string) bool {
		return slices.Contains(path, ref[1]) || isRecursive(definitions[ref[1]], definitions, append(slices.Clip(path), ref[1]))
	})
}
