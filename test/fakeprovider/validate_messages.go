package fakeprovider

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// messagesFields is the beta MessageCreateParams of @anthropic-ai/sdk, with the sampling parameters of
// older versions and the safeguards option of @ai-sdk/anthropic.
const messagesFields = `model messages max_tokens cache_control container context_management fallbacks inference_geo mcp_servers
	metadata output_config output_format service_tier speed stop_sequences stream system temperature thinking tool_choice tools top_k top_p
	billing_policy compaction diagnostics fallback_credit_token resumption server_timeout_minutes thread safeguards`

var (
	toolUseID = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)

	// blockFields contains the required and the optional members of the blocks that a client writes.
	blockFields = map[string][2]string{
		"text":              {"text", "citations"},
		"image":             {"source", ""},
		"document":          {"source", "title context citations"},
		"tool_use":          {"id name input", "caller toolset_name"},
		"tool_result":       {"tool_use_id", "content is_error status toolset_name"},
		"thinking":          {"thinking signature", ""},
		"redacted_thinking": {"data", ""},
	}
	serverBlock = regexp.MustCompile(`_tool_(use|result)$|^(search_result|container_upload|compaction|tool_reference|tool_addition|tool_removal)$`)
)

func (v *validator) checkMessages() {
	v.checkRequired(v.body, "", "max_tokens")
	turns := getElements(v.body.Get("messages"))
	v.require(len(turns) > 0, "messages: at least one message is required")
	v.checkMessagesOrder(turns)
	if v.lenient {
		return
	}
	v.checkKnownFields(v.body, "", messagesFields)
	v.checkKnownFields(v.body.Get("metadata"), "metadata", "user_id")
	for i, block := range getElements(v.body.Get("system")) {
		v.checkEnum(block.Get("type"), formatIndex("system", i)+".type", "text")
		v.checkBlock(block, formatIndex("system", i))
	}
	for i, turn := range turns {
		v.checkMessage(turn, formatIndex("messages", i), i == len(turns)-1)
	}
	v.checkMessagesTools()
	v.checkClaudeRules(turns)
}

func (v *validator) checkMessage(turn gjson.Result, location string, last bool) {
	role, content := turn.Get("role").Str, turn.Get("content")
	if role == "system" {
		v.checkSystemMessage(turn, location)
		return
	}
	v.checkKnownFields(turn, location, "role content")
	v.checkRequired(turn, location, "role content")
	v.require(role == "user" || role == "assistant", "%s: Unexpected role %q", location, role)
	v.require(content.Raw != `""` && content.Raw != "[]" || last && role == "assistant", "%s: all messages must have non-empty content", location)
	for i, block := range getElements(content) {
		owner := map[string]string{"tool_use": "assistant", "thinking": "assistant", "tool_result": "user", "image": "user"}[block.Get("type").Str]
		v.require(owner == "" || owner == role, "%s: `%s` blocks can only be in `%s` messages", location, block.Get("type").Str, owner)
		v.checkBlock(block, formatIndex(location+".content", i))
	}
}

// checkSystemMessage follows BetaSystemMessageParam of @anthropic-ai/sdk. The manual of @ai-sdk/anthropic
// ("Mid-Conversation System Controls") lists the models that reject the role.
func (v *validator) checkSystemMessage(turn gjson.Result, location string) {
	v.require(v.getClaudeVersion() >= 4.8, "%s: role 'system' is not supported on this model", location)
	v.checkKnownFields(turn, location, "role content clear_at output_config")
	v.checkEnum(turn.Get("clear_at"), location+".clear_at", "next_user_message never")
	v.checkKnownFields(turn.Get("output_config"), location+".output_config", "effort")
	v.checkEnum(turn.Get("output_config.effort"), location+".output_config.effort", upToMax)
	content := turn.Get("content")
	v.require(isPresent(turn.Get("output_config")) || content.Str != "" || len(getElements(content)) > 0,
		"%s: all messages must have non-empty content", location)
	for i, block := range getElements(content) {
		v.checkEnum(block.Get("type"), formatIndex(location+".content", i)+".type", "text tool_addition tool_removal")
		v.checkBlock(block, formatIndex(location+".content", i))
	}
}

func (v *validator) checkBlock(block gjson.Result, location string) {
	kind := block.Get("type").Str
	fields, known := blockFields[kind]
	if !known {
		v.require(serverBlock.MatchString(kind), "%s: Input tag '%s' does not match any of the expected tags", location, kind)
		return
	}
	v.checkRequired(block, location, fields[0])
	v.checkKnownFields(block, location, "type cache_control "+fields[0]+" "+fields[1])
	switch kind {
	case "text":
		v.require(strings.TrimSpace(block.Get("text").Str) != "", "%s: text content blocks must be non-empty", location)
	case "image":
		v.checkEnum(block.Get("source.type"), location+".source.type", "base64 url file")
		v.checkEnum(block.Get("source.media_type"), location+".source.media_type", "image/jpeg image/png image/gif image/webp")
	case "document":
		v.checkEnum(block.Get("source.media_type"), location+".source.media_type", "application/pdf text/plain")
	case "tool_use":
		v.checkPattern(block.Get("id"), location+".id", toolUseID)
		v.require(block.Get("input").IsObject(), "%s.input: Input should be a valid dictionary", location)
	case "tool_result":
		for i, inner := range getElements(block.Get("content")) {
			v.checkBlock(inner, formatIndex(location+".content", i))
		}
	}
}

// checkMessagesOrder requires all results at the start of the user's next turn. Messages of one role merge.
func (v *validator) checkMessagesOrder(turns []gjson.Result) {
	open, used := map[string]bool{}, map[string]bool{}
	checkNoOpenCalls := func() {
		v.require(len(open) == 0, "`tool_use` ids were found without `tool_result` blocks immediately after: %s", slices.Sorted(maps.Keys(open)))
	}
	previous := ""
	for _, turn := range turns {
		role := turn.Get("role").Str
		if role == "assistant" && previous != role {
			checkNoOpenCalls()
		}
		for _, block := range turn.Get("content").Array() {
			switch kind := block.Get("type").Str; {
			case kind == "tool_use":
				id := block.Get("id").Str
				v.require(!used[id], "`tool_use` ids must be unique")
				open[id], used[id] = true, true
			case kind == "tool_result":
				id := block.Get("tool_use_id").Str
				v.require(open[id], "unexpected `tool_use_id` found in `tool_result` blocks: %s", id)
				delete(open, id)
			case role != "assistant":
				checkNoOpenCalls()
			}
		}
		previous = role
	}
	checkNoOpenCalls()
}

func (v *validator) checkMessagesTools() {
	names := map[string]bool{}
	for i, tool := range getElements(v.body.Get("tools")) {
		location, name := formatIndex("tools", i), tool.Get("name").Str
		v.require(name == "" || !names[name], "tools: Tool names must be unique.")
		names[name] = true
		if kind := tool.Get("type").Str; kind != "" && kind != "custom" {
			continue
		}
		v.checkKnownFields(tool, location, "type name description input_schema strict cache_control defer_loading allowed_callers input_examples eager_input_streaming")
		v.checkPattern(tool.Get("name"), location+".name", toolName)
		v.require(tool.Get("input_schema.type").Str == "object", "%s.input_schema.type: Input should be 'object'", location)
		v.checkSchemaTypes(tool.Get("input_schema"), location+".input_schema")
		if tool.Get("strict").Bool() {
			v.checkClaudeSchema(tool.Get("input_schema"), location+".input_schema")
		}
	}
	if choice := v.body.Get("tool_choice"); isPresent(choice) {
		v.checkKnownFields(choice, "tool_choice", "type name disable_parallel_tool_use")
		v.checkRequired(choice, "tool_choice", "type")
		v.checkEnum(choice.Get("type"), "tool_choice.type", "auto any tool none")
		v.require(choice.Get("type").Str != "tool" || names[choice.Get("name").Str],
			"tool_choice.name: Tool %s not found in provided tools", choice.Get("name").Raw)
		v.require(choice.Get("type").Str != "any" || len(names) > 0, "tool_choice.any may only be specified while providing tools")
		v.require(choice.Get("type").Str != "none" || !isPresent(choice.Get("disable_parallel_tool_use")),
			"tool_choice.none.disable_parallel_tool_use: Extra inputs are not permitted")
	}
}
