package protocol

import (
	"github.com/llm-resilience/operator/internal/sidecar/classify"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// Protocol is what the sidecar must know of an API to relay it untranslated.
type Protocol interface {
	// MatchPath reports whether a POST to path, relative to the base URL, is a call of this API.
	MatchPath(path string) (PathParams, bool)
	// BuildPath is the inverse of MatchPath.
	BuildPath(PathParams) string
	// InspectBody reads a non-streaming response, which is valid JSON.
	InspectBody(body rawjson.Value) Inspection
	// InspectEvent reads the data of one stream event, which is valid JSON.
	InspectEvent(data rawjson.Value) Inspection
	// FormatErrorBody renders an error response.
	FormatErrorBody(LocalError) []byte
	// FormatErrorFrame ends a stream in a way that makes this API's SDKs raise.
	FormatErrorFrame(LocalError) []byte
	// FormatKeepAlive is a piece of stream that this API's SDKs ignore.
	FormatKeepAlive() []byte
}

// PathParams are the parameters that some APIs have in the path and not in the body.
type PathParams struct {
	Model  string
	Stream bool
}

// Inspection is what a body or an event shows.
type Inspection struct {
	// HasContent is set by a nonempty delta or a stop reason, as opposed to a preamble.
	HasContent bool
	// HasText is set by content other than reasoning and tool calls.
	HasText   bool
	ToolCalls []ToolCall
	// Begun and Ended are the choices that it adds to, and finishes. A response is complete once each
	// choice that has begun has ended.
	Begun, Ended Choices
	StopReason   StopReason
	// IsTerminator is set by the event that claims success. It is invalid unless a stop reason came before.
	IsTerminator bool
	// Failed is set by an error, and IsRaisedBySDK if the SDKs raise for it unmodified.
	Failed, IsRaisedBySDK bool
	// Refused is set when the model declined to respond.
	Refused bool
	Usage   Usage
	// ResponseID and ContinuationToken are what a later request may refer to. They are views of the body.
	ResponseID, ContinuationToken string
}

// ToolCall is a tool call, or in a stream a fragment of one.
type ToolCall struct {
	// Index is the same for all fragments of a call.
	Index int64
	Name  string
	// Arguments is part of the content of a JSON string, still escaped. It is empty if the API has an object.
	Arguments rawjson.Text
}

// IsRepeatable reports whether the event only adds to content that has begun, so that the next may be alike.
func (i *Inspection) IsRepeatable() bool {
	addsToOneCall := len(i.ToolCalls) == 0 || len(i.ToolCalls) == 1 && i.ToolCalls[0].Name == ""
	return i.HasContent && addsToOneCall && i.StopReason == 0 && !i.Refused && i.ContinuationToken == ""
}

// SetStopReason records a stop reason, unless reason is 0.
func (i *Inspection) SetStopReason(reason StopReason) {
	i.StopReason = max(i.StopReason, reason)
	i.HasContent = i.HasContent || reason != 0
	i.Refused = i.Refused || reason == StopRefusal
}

// Choices is a set of choice indexes.
type Choices uint64

// NewChoices is the set that contains one index.
func NewChoices(index int) Choices { return 1 << (index & 63) }

// StopChoices records the stop reason of a choice, in an API where nothing more need follow it.
func (i *Inspection) StopChoices(choice Choices, reason StopReason) {
	if i.SetStopReason(reason); reason != 0 {
		i.Ended |= choice
	}
}

// StopRemaining ends the choices that have content and no stop reason. Some compatible servers give
// none, but a body that parses was not truncated.
func (i *Inspection) StopRemaining() {
	if remaining := i.Begun &^ i.Ended; remaining != 0 && (i.HasContent || len(i.ToolCalls) > 0) {
		i.StopChoices(remaining, StopUnknown)
	}
}

// IsVariableMember reports whether a member's text or number changes from event to event. No Protocol's inspection
// depends on such a value, but for Content, Text, ToolCalls and Usage.
func IsVariableMember(name string) bool {
	switch name {
	case "content", "text", "delta", "arguments", "partial_json", "thinking", "reasoning", "reasoning_content",
		"obfuscation", "event_id", "sequence_number", "created", "candidatesTokenCount", "totalTokenCount", "completion_tokens", "total_tokens":
		return true
	default:
		return false
	}
}

// LocalError is an error that the sidecar generates.
type LocalError struct {
	Status  int
	Class   classify.Class
	Message string
}

// IsArgumentsMember reports whether a member of an event contains a fragment of ToolCall.Arguments.
func IsArgumentsMember(name string) bool { return name == "arguments" || name == "partial_json" }
