package ir

import (
	"cmp"
	"slices"

	"github.com/llm-resilience/operator/internal/sidecar/jsonschema"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

type callKey struct{ id, name rawjson.Text }

// BeginMessage starts a message. An assistant that still waits for results continues in the message that it has.
func (r *Request) BeginMessage(role Role) {
	if role == Assistant && r.isAssistantLast() && len(r.getLastMessage().ToolCalls) > 0 {
		return
	}
	r.Messages = append(r.Messages, Message{Role: role})
}

// ResumeMessage is BeginMessage, except that it always continues a last assistant message.
func (r *Request) ResumeMessage(role Role) {
	if role != Assistant || !r.isAssistantLast() {
		r.BeginMessage(role)
	}
}

func (r *Request) isAssistantLast() bool {
	return len(r.Messages) > 0 && r.getLastMessage().Role == Assistant
}

func (r *Request) getLastMessage() *Message { return &r.Messages[len(r.Messages)-1] }

// AddParts appends content to the message that was begun last.
func (r *Request) AddParts(parts ...Part) {
	message := r.getLastMessage()
	for _, part := range parts {
		r.Require(part.Kind == KindText || message.Role == User, "media outside a user message")
		if !part.isEmpty() {
			message.Parts = append(message.Parts, part)
		}
	}
}

// AddToolCall appends a call to the assistant's message. The id may be empty.
func (r *Request) AddToolCall(id, name rawjson.Text, arguments Arguments) {
	r.Require(name != "", Malformed)
	r.ResumeMessage(Assistant)
	call := &ToolCall{ID: id, Name: name, Arguments: arguments}
	r.getLastMessage().ToolCalls = append(r.getLastMessage().ToolCalls, call)
	r.calls = append(r.calls, call)
	if r.pendingCalls == nil {
		r.pendingCalls, r.completedCalls = map[callKey][]*ToolCall{}, map[rawjson.Text]*ToolCall{}
	}
	r.pendingCalls[callKey{id: id}] = append(r.pendingCalls[callKey{id: id}], call)
	r.pendingCalls[callKey{name: name}] = append(r.pendingCalls[callKey{name: name}], call)
}

// AddToolResult completes the earliest waiting call with that id or, failing that, with that name.
func (r *Request) AddToolResult(id, name rawjson.Text, result ToolResult) {
	var call *ToolCall
	if id != "" || name == "" {
		call = r.takePendingCall(callKey{id: id})
	}
	if call == nil && name != "" {
		call = r.takePendingCall(callKey{name: name})
	}
	// A call may have several outputs, as Codex's do when a script reports progress.
	if call = cmp.Or(call, r.completedCalls[id]); call == nil {
		r.Reject("a tool result without its call")
		return
	}
	if id != "" {
		r.completedCalls[id] = call
	}
	call.Result.Parts = append(call.Result.Parts, slices.DeleteFunc(result.Parts, Part.isEmpty)...)
	call.Result.Failed, call.hasResult = result.Failed, true
	if r.isAssistantLast() {
		r.BeginMessage(User)
	}
}

func (r *Request) takePendingCall(key callKey) *ToolCall {
	queue := r.pendingCalls[key]
	for i, call := range queue {
		if !call.hasResult {
			r.pendingCalls[key] = queue[i+1:]
			return call
		}
	}
	delete(r.pendingCalls, key)
	return nil
}

// Normalize establishes the writers' invariants: no message is empty, each call has a result and a unique portable
// id, and a tool choice has tools.
func (r *Request) Normalize() {
	r.Field = r.Fields.History
	r.Messages = slices.DeleteFunc(r.Messages, func(t Message) bool { return len(t.ToolCalls) == 0 && isBlank(t.Parts) })
	r.Require(slices.ContainsFunc(r.Messages, func(t Message) bool { return t.Role != System }), "no messages")
	r.Require(!r.Prefill || !r.EndsWithAssistant(), Prefill)

	ids := make(IDs, len(r.calls))
	for _, call := range r.calls {
		r.Require(call.hasResult, "a tool call without its result")
		call.ID = ids.ClaimUnique(call.ID)
	}
	r.normalizeToolChoice()
	r.Format.Schema = jsonschema.InlineRootReference(r.Format.Schema)
	r.Sampling.Temperature, r.Sampling.TopP = dropOutOfRange(2, r.Sampling.Temperature), dropOutOfRange(1, r.Sampling.TopP)
}

// dropOutOfRange drops a sampling value that no API accepts.
func dropOutOfRange(highest float64, value rawjson.Value) rawjson.Value {
	if number := value.Float(); number < 0 || number > highest {
		return ""
	}
	return value
}

// EndsWithAssistant reports whether the last non-system message is the assistant's.
func (r *Request) EndsWithAssistant() bool {
	message := r.findLastNonSystem()
	return message.Role == Assistant && len(message.ToolCalls) == 0
}

// InToolLoop reports whether the model is to continue from the results of its calls.
func (r *Request) InToolLoop() bool {
	for _, message := range slices.Backward(r.Messages) {
		if message.Role == Assistant {
			return len(message.ToolCalls) > 0
		}
	}
	return false
}

func (r *Request) findLastNonSystem() Message {
	for _, message := range slices.Backward(r.Messages) {
		if message.Role != System {
			return message
		}
	}
	return Message{}
}

// CollectInstructions returns the content of all system messages, for APIs that have one field for it.
func (r *Request) CollectInstructions() []Part {
	var parts []Part
	for _, message := range r.Messages {
		if message.Role == System {
			parts = append(parts, message.Parts...)
		}
	}
	return parts
}

// CollectCallIDs returns copies of the ids that the history uses.
func (r *Request) CollectCallIDs() IDs {
	ids := make(IDs, len(r.calls))
	for _, call := range r.calls {
		ids[call.ID.Clone()] = 1
	}
	return ids
}
