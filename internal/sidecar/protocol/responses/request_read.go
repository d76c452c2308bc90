package responses

import (
	"cmp"
	"slices"
	"strings"

	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/models"
	"github.com/llm-resilience/operator/internal/sidecar/protocol/openai"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// Codec translates Responses to and from the intermediate form.
type Codec struct{}

var samplingNames = ir.SamplingNames{Temperature: "temperature", TopP: "top_p"}

// droppedFields are the optional parameters that translation drops.
var droppedFields = []string{
	"store", "stream_options", "user", "safety_identifier", "metadata", "client_metadata", "service_tier", "truncation",
	"max_tool_calls", "prompt_cache_key", "prompt_cache_retention", "prompt_cache_options", "access_programs",
	"background_options", "image", "storage_routing",
}

// requestFields are the members of a request that are translated, validated or dropped.
var requestFields = slices.Concat(droppedFields, []string{
	"model", "input", "instructions", "stream", "tools", "tool_choice", "parallel_tool_calls", "text",
	"max_output_tokens", "reasoning", "temperature", "top_p", "include", "top_logprobs",
})

// ListOptionalParameters returns the paths that a repair may remove from a request, and from a history's responses.
func (Codec) ListOptionalParameters() (request, history []string) {
	// Without store, a response would be stored.
	return slices.Concat(droppedFields[1:], []string{
		"parallel_tool_calls", "include", "text.verbosity", "reasoning.summary", "reasoning.context", "reasoning.mode", "reasoning.experimental",
		"tools[].defer_loading", "tools[].async", "tools[].output_schema", "input[].content[].prompt_cache_breakpoint",
		"input[]." + codexMetadata,
	}), []string{"input[].phase", "input[].status", "input[].content[].logprobs"}
}

// ReadSettings reads the generation parameters.
func (Codec) ReadSettings(r *ir.Request, top rawjson.Object) {
	r.Fields = ir.FieldNames{History: "input", Tools: "tools", ToolChoice: "tool_choice", Format: "text.format"}
	r.MaxTokens = r.ReadLimit(r.Enter(top, "max_output_tokens"))
	r.Sampling = samplingNames.Read(&r.Validator, top)
	r.Effort = models.ParseEffort(r.Enter(top, "reasoning").Get("effort").Unescape())
	format := r.ReadObject(r.ReadObject(r.Enter(top, "text")).Get("format"))
	openai.ReadFormat(r, format.Get("type"), format)
	openai.ReadToolChoice(r, top)
}

// ReadRequest reads the rest of a request.
func (Codec) ReadRequest(r *ir.Request, top rawjson.Object) {
	r.Require(r.Enter(top, "top_logprobs").Int() == 0, ir.Logprobs)
	for included := range r.ReadArray(r.Enter(top, "include")) {
		r.Require(included != `"message.output_text.logprobs"`, ir.Logprobs)
	}
	r.CheckKnownFields(top, "", ir.UnknownField, requestFields...)
	readTools(r, r.Enter(top, "tools"), "tools[].type")

	r.BeginMessage(ir.System)
	r.AddParts(ir.TextPart(r.ReadText(r.Enter(top, "instructions"))))
	input := r.Enter(top, "input")
	if input.IsString() {
		r.BeginMessage(ir.User)
		r.AddParts(ir.TextPart(input.Text()))
		return
	}
	for item := range r.ReadArray(input) {
		readItem(r, r.ReadObject(item))
	}
}

// getItemType returns an item's type, which a message and a reference may leave out.
func getItemType(item rawjson.Object) string {
	if item.Get("role") != "" {
		return cmp.Or(item.Get("type").Unescape(), "message")
	}
	return cmp.Or(item.Get("type").Unescape(), "item_reference")
}

func readItem(r *ir.Request, item rawjson.Object) {
	switch kind := getItemType(item); {
	case kind == "message":
		r.CheckKnownFields(item, "input[].", ir.UnknownContent, "type", "id", "status", "role", "content", "phase", "created_by", codexMetadata)
		r.BeginMessage(r.ReadRole(item.Get("role").Unescape()))
		r.AddParts(readContent(r, item.Get("content"))...)
	case kind == "reasoning", kind == "reasoning_deadline":
	case kind == "current_time_reminder":
		r.BeginMessage(ir.System)
		r.AddParts(ir.TextPart("The current time is " + r.ReadText(item.Get("current_time")) + "."))
	case kind == "additional_tools":
		readTools(r, item.Get("tools"), "input[].tools[].type")
	case kind == "configuration_update":
		readConfigurationUpdate(r, item)
	case isHostedItem(item):
		readTools(r, item.Get("tools"), "input[].tools[].type")
		name, _, _ := strings.Cut(strings.TrimSuffix(kind, "_output"), "_call")
		r.DropHostedTool(name, "input[].type")
	default:
		readToolItem(r, kind, item)
	}
}

// codexMetadata is a member that Codex adds to items, for OpenAI's own use.
const codexMetadata = "internal_chat_message_metadata_passthrough"

// readConfigurationUpdate applies an update to the whole request: only the last one affects the response.
func readConfigurationUpdate(r *ir.Request, item rawjson.Object) {
	r.CheckKnownFields(item, "input[].", ir.UnknownContent, "type", "id", "reasoning", "text", "tools")
	r.Effort = cmp.Or(models.ParseEffort(item.Get("reasoning").Get("effort").Unescape()), r.Effort)
	if format := r.ReadObject(item.Get("text").Get("format")); len(format) > 0 {
		r.Format = ir.Format{}
		openai.ReadFormat(r, format.Get("type"), format)
	}
	changes := r.ReadObject(item.Get("tools"))
	if changes.Get("replace") != "" {
		r.SetToolsRemoved("", true)
	}
	for reference := range r.ReadArray(changes.Get("remove")) {
		applyToolReference(r, reference, true)
	}
	for entry := range r.ReadArray(cmp.Or(changes.Get("replace"), changes.Get("add"))) {
		if reference := entry.Get("reference"); reference != "" {
			applyToolReference(r, reference, false)
		} else {
			readTools(r, unwrapDefinition(entry), "input[].tools.add[].type")
		}
	}
}

func readContent(r *ir.Request, content rawjson.Value) []ir.Part {
	return r.ReadContent(content, func(part rawjson.Object) ir.Part {
		r.CheckKnownFields(part, "input[].content[].", ir.UnknownContent, "type", "text", "refusal", "image_url", "detail", "file_url", "file_data", "filename",
			"id", "annotations", "logprobs", "parsed", "cache_control", "prompt_cache_breakpoint")
		switch part.Get("type").Unescape() {
		case "input_text", "output_text":
			return ir.TextPart(r.ReadRequiredText(part.Get("text")))
		case "refusal":
			return ir.TextPart(r.ReadRequiredText(part.Get("refusal")))
		case "input_image":
			image := r.ReadMediaURL(ir.KindImage, r.ReadText(part.Get("image_url")))
			image.Detail = r.ReadText(part.Get("detail"))
			return image
		case "input_file":
			if url := part.Get("file_url"); url != "" {
				return r.ReadMediaURL(ir.KindPDF, r.ReadText(url))
			}
			return openai.ReadFile(r, part.Get("file_data"), part.Get("filename"))
		default:
			r.RejectField(ir.UnknownContent, "input[].content[].type")
			return ir.Part{}
		}
	})
}
