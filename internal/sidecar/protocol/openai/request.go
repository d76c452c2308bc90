package openai

import (
	"cmp"
	"strings"

	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/jsonschema"
	"github.com/llm-resilience/operator/internal/sidecar/models"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// ReadFile reads an inline file: a data URL, or a PDF in bare base64.
func ReadFile(r *ir.Request, data, filename rawjson.Value) (part ir.Part) {
	if strings.HasPrefix(string(data), `"data:`) {
		part = r.ReadMediaURL(ir.KindPDF, data.Text())
	} else {
		const pdfMagic = `"JVBER`
		r.Require(strings.HasPrefix(string(data), pdfMagic), ir.UnknownMedia)
		part = r.ReadInlineMedia("application/pdf", data.Text())
	}
	part.Filename = r.ReadText(filename)
	return part
}

// WriteFile writes the members of an inline PDF.
func WriteFile(w *ir.Writer, p ir.Part) {
	w.WriteItem(`"filename":"$","file_data":`, cmp.Or(p.Filename, "document.pdf"))
	w.WriteURL(p)
}

// ReadFunction adds the tool that function defines.
func ReadFunction(r *ir.Request, form ir.ToolForm, function rawjson.Object, context rawjson.Text) {
	form.Name = function.Get("name").Text()
	r.AddTool(form, joinParagraphs(context, r.ReadText(function.Get("description"))), function.Get("parameters"), function.Get("strict").IsTrue())
}

const customSchema = `{"type":"object","properties":{"input":{"type":"string","description":"The tool's raw input text."}},` +
	`"required":["input"],"additionalProperties":false}`

// ReadCustomTool adds a free-form tool as a function of one string. Its grammar, which other APIs cannot enforce,
// moves into the description.
func ReadCustomTool(r *ir.Request, namespace rawjson.Text, tool rawjson.Object, context rawjson.Text) {
	format := tool.Get("format")
	grammar, rule := cmp.Or(format.Get("grammar"), format).Object(), rawjson.Text("Pass the raw text as the string argument `input`.")
	if definition := grammar.Get("definition").Text(); definition != "" {
		rule += " It must match this " + grammar.Get("syntax").Text() + ` grammar:\n` + definition
	}
	form := ir.ToolForm{Kind: ir.Custom, Namespace: namespace, Name: tool.Get("name").Text()}
	r.AddTool(form, joinParagraphs(context, r.ReadText(tool.Get("description")), rule), customSchema, false)
}

// ReadCustomInput returns a free-form call's input as the arguments of its function.
func ReadCustomInput(r *ir.Request, input rawjson.Value) ir.Arguments {
	return ir.Arguments{Object: `{"input":"` + rawjson.Value(r.ReadText(input)) + `"}`}
}

func joinParagraphs(paragraphs ...rawjson.Text) rawjson.Value {
	var joined rawjson.Text
	for _, paragraph := range paragraphs {
		if joined != "" && paragraph != "" {
			joined += `\n\n`
		}
		joined += paragraph
	}
	return joined.Value()
}

// WriteFunction writes the members that define a tool, but for strict.
func WriteFunction(w *ir.Writer, t ir.Tool) {
	w.WriteItem(`"name":"$","parameters":$`, t.Name, t.Schema)
	w.WriteMember("description", t.Description.Value())
}

// ReadFormat reads an output format of some type, whose details are in definition.
func ReadFormat(r *ir.Request, kind rawjson.Value, definition rawjson.Object) {
	switch kind.Unescape() {
	case "", "text":
	case "json_object":
		r.Format.JSON = true
	case "json_schema":
		r.Format = ir.Format{
			JSON: true, Schema: r.ReadSchema(definition.Get("schema")), Strict: definition.Get("strict").IsTrue(),
			Name: r.ReadText(definition.Get("name")), Description: r.ReadText(definition.Get("description")),
		}
	default:
		r.Reject(ir.UnknownFormat)
	}
}

// WriteSchema writes the members that define an output schema.
func WriteSchema(w *ir.Writer, r *ir.Request, t ir.TargetModel) {
	f := r.Format
	w.Field = r.Fields.Format
	w.Require(!t.Has(models.NoSchema) && (t.Compatible || f.Schema.Get("type") == `"object"`), ir.OutputSchema)
	w.WriteItem(`"name":"$","schema":$,"strict":$`, cmp.Or(f.Name, "response"), f.Schema, rawjson.FormatBool(f.Strict && jsonschema.IsStrict(f.Schema)))
	w.WriteMember("description", f.Description.Value())
}

// MentionJSON adds an instruction to a request for JSON mode whose messages don't say "JSON", since
// OpenAI rejects such a request.
func MentionJSON(r *ir.Request) {
	if !r.Format.JSON || r.Format.Schema != "" {
		return
	}
	for _, message := range r.Messages {
		for _, part := range message.Parts {
			if strings.Contains(string(part.Text), "JSON") || strings.Contains(string(part.Text), "json") {
				return
			}
		}
	}
	r.Messages = append([]ir.Message{{Role: ir.System, Parts: []ir.Part{ir.TextPart("Answer in JSON.")}}}, r.Messages...)
}

// ReadToolChoice reads tool_choice and parallel_tool_calls. Chat nests what Responses has flat.
func ReadToolChoice(r *ir.Request, top rawjson.Object) {
	r.ToolChoice.DisableParallel = r.Enter(top, "parallel_tool_calls") == "false"
	mode := r.Enter(top, "tool_choice")
	if choice := mode.Object(); mode.IsObject() {
		switch choice.Get("type").Unescape() {
		case "allowed_tools":
			allowed := cmp.Or(choice.Get("allowed_tools"), mode).Object()
			mode = allowed.Get("mode")
			for tool := range r.ReadArray(allowed.Get("tools")) {
				r.ToolChoice.AllowedNames = append(r.ToolChoice.AllowedNames, readChosenName(r, tool))
			}
			r.Require(len(r.ToolChoice.AllowedNames) > 0, ir.UnknownChoice)
		default:
			r.ToolChoice.AllowedNames, mode = []rawjson.Text{readChosenName(r, mode)}, `"required"`
		}
	}
	switch mode.Unescape() {
	case "auto":
		r.ToolChoice.Mode = ir.ChoiceAuto
	case "required", "any":
		r.ToolChoice.Mode = ir.ChoiceRequired
	case "none":
		r.ToolChoice.Mode = ir.ChoiceNone
	default:
		r.Require(mode == "", ir.UnknownChoice)
	}
}

func readChosenName(r *ir.Request, tool rawjson.Value) rawjson.Text {
	switch kind := tool.Get("type").Unescape(); kind {
	case "function", "custom":
		name, namespace := r.ReadText(cmp.Or(tool.Get(kind), tool).Get("name")), tool.Get("namespace").Text()
		return ir.FormatFlatName(namespace, name)
	case "apply_patch", "shell", "local_shell", "tool_search":
		return rawjson.Text(kind)
	default:
		r.Reject(ir.UnknownChoice)
		return ""
	}
}

// WriteToolChoice writes tool_choice and parallel_tool_calls, given the template of a named choice.
func WriteToolChoice(w *ir.Writer, c ir.ToolChoice, named string) {
	if name, ok := c.GetRequiredName(); ok {
		w.WriteItem(`"tool_choice":`)
		w.Write(named, name)
	} else {
		w.WriteMember("tool_choice", [...]rawjson.Value{ir.ChoiceAuto: `"auto"`, ir.ChoiceRequired: `"required"`, ir.ChoiceNone: `"none"`}[c.Mode])
	}
	if c.DisableParallel {
		w.WriteItem(`"parallel_tool_calls":false`)
	}
}

// WriteUsage writes usage, given the API's names for input and output.
func WriteUsage(w *ir.Writer, u protocol.Usage, input, output rawjson.Text) {
	w.WriteItem(`"usage":{"$_tokens":$,"$_tokens":$,"total_tokens":$`, input, u.Input, output, u.Output, u.Input+u.Output)
	w.WriteItem(`"$_tokens_details":{"cached_tokens":$,"cache_write_tokens":$}`, input, u.CacheRead, u.CacheWrite)
	w.WriteItem(`"$_tokens_details":{"reasoning_tokens":$}}`, output, u.Reasoning)
}
