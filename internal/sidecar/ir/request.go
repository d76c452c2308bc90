// Package ir is the one form through which a call passes from one API to another, so that an
// API needs one codec and not one per pair.
//
// Prompts are large and mostly text, so the form contains slices of the JSON that it was read from:
// text is never unescaped on its way through.
package ir

import (
	"cmp"

	"github.com/llm-resilience/operator/internal/sidecar/jsonschema"
	"github.com/llm-resilience/operator/internal/sidecar/models"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// Request is a call for a completion.
type Request struct {
	Validator
	Settings
	Messages []Message
	Tools    []Tool
	// Prefill asks the model to continue a last message of its own, where otherwise it would follow it.
	Prefill bool

	// Fields names the parts of the request in the caller's API, for rejections.
	Fields FieldNames
	// MayDropHostedTools is an input of the reader, which lists in Dropped the tool types that it omits.
	MayDropHostedTools bool
	Dropped            []string

	// Forms has, by name, the tools that the caller did not declare as plain functions.
	Forms     map[rawjson.Text]ToolForm
	toolIndex map[rawjson.Text]int
	calls     []*ToolCall
	// pendingCalls queues the calls that may lack a result, by id and by name.
	pendingCalls   map[callKey][]*ToolCall
	completedCalls map[rawjson.Text]*ToolCall
}

// FieldNames are the paths of a request's parts in one API.
type FieldNames struct{ History, Tools, ToolChoice, Format, Stop string }

// Settings are the generation parameters of a request.
type Settings struct {
	// MaxTokens is 0 when the request names no limit.
	MaxTokens     int
	Sampling      Sampling
	Effort        models.Effort
	StopSequences []rawjson.Text
	Format        Format
	ToolChoice    ToolChoice
	// StreamUsage is set by a Chat caller that requests usage at the end of its stream.
	StreamUsage bool
}

// Sampling contains numbers as the caller wrote them.
type Sampling struct {
	Temperature, TopP, TopK           rawjson.Value
	Seed                              rawjson.Value
	FrequencyPenalty, PresencePenalty rawjson.Value
}

// Format is the form that the response's text must have.
type Format struct {
	JSON bool
	// Schema is absent when any JSON will do.
	Schema            rawjson.Value
	Name, Description rawjson.Text
	Strict            bool
}

// Accepts reports whether text certainly has the format.
func (f Format) Accepts(text string) bool {
	value := rawjson.TrimValue(text)
	return !f.JSON || value.IsValid() && jsonschema.Accepts(cmp.Or(f.Schema, `{"type":"object"}`), value)
}

// DescribeSchema returns the schema with the format's description in it, for APIs that have no field for that.
func (f Format) DescribeSchema() rawjson.Value {
	if f.Description == "" || f.Schema == "" {
		return f.Schema
	}
	return jsonschema.AppendDescription(f.Schema.Object(), f.Description).Value()
}

// ToolChoice says whether the model must call a tool.
type ToolChoice struct {
	Mode ToolChoiceMode
	// AllowedNames limits the model to the tools so named.
	AllowedNames []rawjson.Text
	// DisableParallel asks for one call at a time.
	DisableParallel bool
}

// ToolChoiceMode is how free the model is to call tools.
type ToolChoiceMode uint8

// The modes. The zero value is the provider's default.
const (
	ChoiceAuto ToolChoiceMode = iota + 1
	ChoiceRequired
	ChoiceNone
)

// GetRequiredName returns the one tool that the model must call, if there is one.
func (c ToolChoice) GetRequiredName() (rawjson.Text, bool) {
	if c.Mode == ChoiceRequired && len(c.AllowedNames) == 1 {
		return c.AllowedNames[0], true
	}
	return "", false
}

// Role is the author of a message.
type Role uint8

// The roles.
const (
	System Role = iota + 1
	User
	Assistant
)

// Message is one message. Only a user's message contains media, and only an assistant's contains calls.
type Message struct {
	Role      Role
	Parts     []Part
	ToolCalls []*ToolCall
}

// ToolCall is a tool call with its result. The APIs disagree on where a result goes and how it names
// its call; kept together, the two cannot be misordered or mismatched.
type ToolCall struct {
	ID, Name  rawjson.Text
	Arguments Arguments
	Result    ToolResult

	hasResult bool
}

// ToolResult is what a tool returned.
type ToolResult struct {
	Parts  []Part
	Failed bool
}

// Arguments are a call's input in the form that its API used: a string of JSON, or an object.
type Arguments struct {
	Text   rawjson.Text
	Object rawjson.Value
}

// NewArguments reads arguments in either form.
func NewArguments(value rawjson.Value) Arguments {
	if value.IsString() {
		return Arguments{Text: value.Text()}
	}
	return Arguments{Object: value}
}

// AsFragment returns arguments as text that may be only a piece of them, and so may be empty.
func (a Arguments) AsFragment() rawjson.Text {
	if a.Object != "" {
		return a.AsText()
	}
	return a.Text
}

// AsText returns the arguments as the content of a string.
func (a Arguments) AsText() rawjson.Text {
	switch {
	case a.Object != "":
		return rawjson.Quote(string(a.Object.Compact()))
	case a.Text.IsBlank():
		return "{}"
	default:
		return a.Text
	}
}

// AsObject returns the arguments as an object on one line, unless they are not one.
func (a Arguments) AsObject() (rawjson.Value, bool) {
	if a.Object != "" {
		return a.Object, a.Object.IsObject()
	}
	object := rawjson.TrimValue(a.AsText().Unescape())
	if !object.IsObject() || !object.IsValid() {
		return "", false
	}
	return object.Compact(), true
}

// ReadArguments returns the arguments of c as an object, or rejects the request.
func (v *Validator) ReadArguments(c *ToolCall) rawjson.Value {
	object, ok := c.Arguments.AsObject()
	v.Require(ok, "tool arguments that are not a JSON object")
	return object
}
