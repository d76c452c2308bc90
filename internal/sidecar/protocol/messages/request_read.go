package messages

import (
	"cmp"
	"slices"
	"strings"

	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/models"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// Codec translates Messages to and from the intermediate form.
type Codec struct{}

var samplingNames = ir.SamplingNames{Temperature: "temperature", TopP: "top_p", TopK: "top_k"}

// droppedFields are the optional parameters that translation drops.
var droppedFields = []string{"metadata", "service_tier", "speed", "cache_control", "diagnostics", "server_timeout_minutes", "fallback_credit_token"}

// requestFields are the members of a request that are translated, validated or dropped.
var requestFields = slices.Concat(droppedFields, []string{
	"model", "messages", "system", "stream", "tools", "tool_choice", "output_config", "output_format", "mcp_servers",
	"max_tokens", "stop_sequences", "thinking", "temperature", "top_p", "top_k", "context_management", "resumption", "billing_policy",
})

// ListOptionalParameters returns the paths that a repair may remove from a request, and from a history's responses.
func (Codec) ListOptionalParameters() (request, history []string) {
	return slices.Concat(droppedFields, []string{
		"top_k", "output_config.task_budget", "output_config.effort", "thinking.display", "thinking.block_binding", "context_management",
		"tools[].strict", "tools[].defer_loading", "tools[].eager_input_streaming", "tools[].cache_control",
		"system[].cache_control", "messages[].content[].cache_control",
	}), []string{"messages[].content[].caller"}
}

// ReadSettings reads the generation parameters.
func (Codec) ReadSettings(r *ir.Request, top rawjson.Object) {
	r.Fields = ir.FieldNames{History: "messages", Tools: "tools", ToolChoice: "tool_choice", Format: "output_config.format", Stop: "stop_sequences"}
	r.MaxTokens = r.ReadLimit(r.Enter(top, "max_tokens"))
	r.Sampling = samplingNames.Read(&r.Validator, top)
	r.StopSequences = r.ReadTexts(r.Enter(top, "stop_sequences"))
	r.Effort = readEffort(top)

	config := r.ReadObject(r.Enter(top, "output_config"))
	r.CheckKnownFields(config, "output_config.", ir.UnknownField, "effort", "format", "task_budget")
	if format := r.ReadObject(cmp.Or(config.Get("format"), top.Get("output_format"))); len(format) > 0 {
		r.Require(format.Get("type") == `"json_schema"`, ir.UnknownFormat)
		r.Format = ir.Format{JSON: true, Schema: r.ReadSchema(format.Get("schema")), Strict: true}
	}

	choice := r.ReadObject(r.Enter(top, "tool_choice"))
	r.ToolChoice.DisableParallel = choice.Get("disable_parallel_tool_use").IsTrue()
	switch choice.Get("type").Unescape() {
	case "":
	case "auto":
		r.ToolChoice.Mode = ir.ChoiceAuto
	case "none":
		r.ToolChoice.Mode = ir.ChoiceNone
	case "any":
		r.ToolChoice.Mode = ir.ChoiceRequired
	case "tool":
		r.ToolChoice.Mode, r.ToolChoice.AllowedNames = ir.ChoiceRequired, []rawjson.Text{r.ReadText(choice.Get("name"))}
	default:
		r.Reject(ir.UnknownChoice)
	}
}

func readEffort(top rawjson.Object) models.Effort {
	effort := cmp.Or(readMessageEffort(top), models.ParseEffort(top.Get("output_config").Get("effort").Unescape()))
	switch thinking := top.Get("thinking").Object(); thinking.Get("type").Unescape() {
	case "disabled", "between_tools":
		return models.EffortNone
	case "enabled":
		return cmp.Or(effort, models.ConvertBudget(thinking.Get("budget_tokens").Int()))
	case "adaptive":
		return cmp.Or(effort, models.EffortHigh)
	default:
		return effort
	}
}

// ReadRequest reads the rest of a request.
func (Codec) ReadRequest(r *ir.Request, top rawjson.Object) {
	r.Prefill = true
	r.CheckKnownFields(top, "", ir.UnknownField, requestFields...)
	r.Require(r.Enter(top, "billing_policy").Get("bill_to") != `"user_profile"`, "billing to a user profile")
	r.Require(r.Enter(top, "resumption").Get("token") == "", ir.StoredState)
	if top.Get("mcp_servers").IsNonEmpty() {
		r.DropHostedTool("mcp", "mcp_servers")
	}
	for tool := range r.ReadArray(r.Enter(top, "tools")) {
		readTool(r, r.ReadObject(tool))
	}
	r.BeginMessage(ir.System)
	readSystem(r, r.Enter(top, "system"))
	messages := slices.Collect(r.ReadArray(r.Enter(top, "messages")))
	lastUser := findLastUser(messages)
	for index, value := range messages {
		message := r.ReadObject(value)
		r.CheckKnownFields(message, "messages[].", ir.UnknownContent, "role", "content", "clear_at", "output_config")
		role := r.ReadRole(message.Get("role").Unescape())
		if role == ir.System && isCleared(message, index, lastUser) {
			continue
		}
		r.ResumeMessage(role)
		readBlocks(r, role, message.Get("content"))
	}
}

// readSystem omits the block in which Claude Code identifies itself to Anthropic's billing. It is not prompt text.
func readSystem(r *ir.Request, system rawjson.Value) {
	readBlocks(r, ir.System, system)
	message := &r.Messages[len(r.Messages)-1]
	if system.IsArray() && len(message.Parts) > 0 && strings.HasPrefix(string(message.Parts[0].Text), "x-anthropic-billing-header:") {
		message.Parts = message.Parts[1:]
	}
}

func readBlocks(r *ir.Request, role ir.Role, content rawjson.Value) {
	if content.IsString() {
		r.AddParts(ir.TextPart(content.Text()))
		return
	}
	for value := range r.ReadArray(content) {
		block := r.ReadObject(value)
		if isHostedBlock(block) {
			r.DropHostedTool(getHostedToolName(block), "messages[].content[].type")
			continue
		}
		switch kind := block.Get("type").Unescape(); kind {
		case "thinking", "redacted_thinking", "fallback":
		case "tool_addition", "tool_removal":
			readToolChange(r, block.Get("tool").Object(), kind == "tool_removal")
		case "tool_use":
			r.Require(role == ir.Assistant, ir.Malformed)
			checkBlockFields(r, block, "name", "input", "caller", "partial_json")
			r.AddToolCall(r.ReadText(block.Get("id")), r.ReadText(block.Get("name")), ir.Arguments{Object: block.Get("input")})
		case "tool_result":
			r.Require(role == ir.User, ir.Malformed)
			r.AddToolResult(r.ReadText(block.Get("tool_use_id")), "", readResult(r, block))
		default:
			r.AddParts(appendBlock(make([]ir.Part, 0, 1), r, block)...)
		}
	}
}

// checkBlockFields rejects a block that has members other than those named, and those of any block.
func checkBlockFields(r *ir.Request, block rawjson.Object, names ...string) {
	for _, member := range block {
		switch member.Name {
		case "type", "id", "index", "cache_control":
		default:
			r.CheckKnownFields(rawjson.Object{member}, "messages[].content[].", ir.UnknownContent, names...)
		}
	}
}

func appendBlock(parts []ir.Part, r *ir.Request, block rawjson.Object) []ir.Part {
	checkBlockFields(r, block, "text", "citations", "parsed_output", "source", "transformations", "title", "context", "tool_name", "content")
	switch block.Get("type").Unescape() {
	case "text":
		return append(parts, ir.TextPart(r.ReadRequiredText(block.Get("text"))))
	case "image":
		return append(parts, readSource(r, ir.KindImage, block.Get("source")))
	case "tool_reference":
		// Other APIs are given all tools from the start, the deferred ones too.
		return append(parts, ir.TextPart("The tool "+r.ReadRequiredText(block.Get("tool_name"))+" is available."))
	case "document":
		r.Require(!block.Get("citations").Get("enabled").IsTrue(), "citations")
		// The model reads a document's title and context, for which other APIs have no field.
		title, context := ir.TextPart(r.ReadText(block.Get("title"))), ir.TextPart(r.ReadText(block.Get("context")))
		return append(parts, title, context, readSource(r, ir.KindPDF, block.Get("source")))
	case "search_result":
		r.Require(!block.Get("citations").Get("enabled").IsTrue(), "citations")
		parts = append(parts, ir.TextPart(r.ReadRequiredText(block.Get("title"))+` (`+r.ReadRequiredText(block.Get("source"))+`)\n`))
		return append(parts, r.ReadContent(block.Get("content"), func(text rawjson.Object) ir.Part { return ir.TextPart(r.ReadRequiredText(text.Get("text"))) })...)
	default:
		r.RejectField(ir.UnknownContent, "messages[].content[].type")
		return parts
	}
}

func readResult(r *ir.Request, block rawjson.Object) ir.ToolResult {
	checkBlockFields(r, block, "tool_use_id", "content", "is_error", "status")
	status := block.Get("status")
	r.Require(status == "" || status == `"completed"` || status == `"failed"`, ir.RunningTool)
	result := ir.ToolResult{Failed: block.Get("is_error").IsTrue() || status == `"failed"`}
	content := block.Get("content")
	if content.IsString() {
		result.Parts = []ir.Part{ir.TextPart(content.Text())}
		return result
	}
	for value := range r.ReadArray(content) {
		result.Parts = appendBlock(result.Parts, r, r.ReadObject(value))
	}
	return result
}

func readSource(r *ir.Request, kind ir.Kind, value rawjson.Value) ir.Part {
	switch source := r.ReadObject(value); source.Get("type").Unescape() {
	case "base64":
		return r.ReadInlineMedia(r.ReadText(source.Get("media_type")), r.ReadText(source.Get("data")))
	case "url":
		return r.ReadMediaURL(kind, r.ReadText(source.Get("url")))
	case "text":
		return ir.TextPart(r.ReadRequiredText(source.Get("data")))
	default:
		r.Reject(ir.UnknownContent)
		return ir.Part{}
	}
}
