package ir

import (
	"cmp"
	"slices"
	"strings"

	"github.com/llm-resilience/operator/internal/sidecar/jsonschema"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// Tool is a function that the caller runs. Every other kind of client-side tool is represented as one.
type Tool struct {
	Name, Description rawjson.Text
	Schema            rawjson.Value
	Strict            bool

	isRemoved bool
}

// ToolForm is how the caller's API represents the calls of a tool. The zero Kind is a function.
type ToolForm struct {
	Kind            ToolKind
	Namespace, Name rawjson.Text
}

// ToolKind is a type of client-side tool.
type ToolKind uint8

// The kinds.
const (
	Function ToolKind = iota
	// LegacyFunction is an element of Chat's functions.
	LegacyFunction
	// Custom takes free text, which is the member input of its arguments.
	Custom
	ApplyPatch
	Shell
	LocalShell
	ToolSearch
)

// IsBuffered reports whether a call can be written only once its arguments are complete.
func (k ToolKind) IsBuffered() bool { return k >= Custom }

// FormatFlatName returns the function name that represents a tool. The namespace functions is the default one.
func FormatFlatName(namespace, name rawjson.Text) rawjson.Text {
	if namespace == "" || namespace == "functions" {
		return name
	}
	return namespace + "__" + name
}

// AddTool adds a tool, or replaces the one of that name.
func (r *Request) AddTool(form ToolForm, description, schema rawjson.Value, strict bool) {
	r.Require(form.Name != "", Malformed)
	name := FormatFlatName(form.Namespace, form.Name)
	schema = jsonschema.CompleteRoot(jsonschema.InlineRootReference(r.ReadSchema(schema)))
	tool := Tool{Name: name, Description: r.ReadText(description), Schema: schema, Strict: strict}
	if r.toolIndex == nil {
		r.toolIndex, r.Forms = map[rawjson.Text]int{}, map[rawjson.Text]ToolForm{}
	}
	if index, exists := r.toolIndex[name]; exists {
		r.Require(cmp.Or(r.Forms[name].Name, name) == form.Name, "two tools whose names collide")
		r.Tools[index] = tool
	} else {
		r.toolIndex[name], r.Tools = len(r.Tools), append(r.Tools, tool)
	}
	if delete(r.Forms, name); form.Kind != Function || form.Namespace != "" {
		r.Forms[name.Clone()] = ToolForm{Kind: form.Kind, Namespace: form.Namespace.Clone(), Name: form.Name.Clone()}
	}
}

// SetToolRemoved removes a tool, or restores it.
func (r *Request) SetToolRemoved(name rawjson.Text, isRemoved bool) {
	if index, exists := r.toolIndex[name]; exists {
		r.Tools[index].isRemoved = isRemoved
	}
}

// SetToolsRemoved is SetToolRemoved for a namespace or, if that is empty, for all tools.
func (r *Request) SetToolsRemoved(namespace rawjson.Text, isRemoved bool) {
	for i, tool := range r.Tools {
		if namespace == "" || r.Forms[tool.Name].Namespace == namespace {
			r.Tools[i].isRemoved = isRemoved
		}
	}
}

// maxDropped bounds Dropped, which becomes a header.
const maxDropped = 16

// DropHostedTool omits a tool that the provider runs, or a call of one. It rejects the request unless the
// target allows that.
func (r *Request) DropHostedTool(toolType, field string) {
	if isComputerUse(toolType) {
		r.RejectField(ComputerUse, field)
	} else if !r.MayDropHostedTools {
		r.RejectField(HostedTool, field)
	}
	// Anthropic's types end in a date, and the names of their calls don't.
	toolType, _, _ = strings.Cut(SanitizeName(toolType), "_20")
	if !slices.Contains(r.Dropped, toolType) && len(r.Dropped) < maxDropped {
		r.Dropped = append(r.Dropped, toolType)
	}
}

// isComputerUse reports whether the client runs a tool whose protocol only its vendor's models are trained on.
func isComputerUse(toolType string) bool {
	return strings.HasPrefix(toolType, "computer") || strings.HasPrefix(toolType, "browser_toolset")
}

// FormatToolInstruction returns the sentence that replaces a forced tool choice. name is empty for any tool.
func FormatToolInstruction(name rawjson.Text) rawjson.Text {
	if name == "" {
		return "You must respond by calling one of the tools."
	}
	return "You must respond by calling the tool " + name + "."
}

// RelaxToolChoice replaces a forced tool choice with an instruction, for a model that rejects one.
func (r *Request) RelaxToolChoice() {
	if r.ToolChoice.Mode == ChoiceRequired {
		name, _ := r.ToolChoice.GetRequiredName()
		r.Messages = append(r.Messages, Message{Role: System, Parts: []Part{TextPart(FormatToolInstruction(name))}})
		r.ToolChoice.Mode, r.ToolChoice.AllowedNames = ChoiceAuto, nil
	}
}

func (r *Request) normalizeToolChoice() {
	missingTool := Malformed
	if r.Field = r.Fields.ToolChoice; len(r.Dropped) > 0 {
		missingTool = "a required call of a dropped tool"
	}
	r.Tools = slices.DeleteFunc(r.Tools, func(t Tool) bool { return t.isRemoved })
	if len(r.ToolChoice.AllowedNames) > 0 {
		allowed := map[rawjson.Text]bool{}
		for _, name := range r.ToolChoice.AllowedNames {
			allowed[name] = true
		}
		excluded := func(t Tool) bool { return !allowed[t.Name] }
		r.Require(slices.ContainsFunc(r.Tools, func(t Tool) bool { return allowed[t.Name] }), missingTool)
		if _, named := r.ToolChoice.GetRequiredName(); !named {
			r.Tools, r.ToolChoice.AllowedNames = slices.DeleteFunc(r.Tools, excluded), nil
		}
	}
	if len(r.Tools) == 0 {
		r.Require(r.ToolChoice.Mode != ChoiceRequired, missingTool)
		r.ToolChoice = ToolChoice{}
	}
}
