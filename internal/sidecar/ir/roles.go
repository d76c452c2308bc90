package ir

import "slices"

// MergeSystemMessages moves all system text into one leading message with the given role.
func (r *Request) MergeSystemMessages(role Role) {
	if instructions := r.CollectInstructions(); len(instructions) > 0 {
		others := slices.DeleteFunc(r.Messages, func(m Message) bool { return m.Role == System })
		r.Messages = slices.Insert(others, 0, Message{Role: role, Parts: instructions})
	}
}

// AlternateRoles makes user and assistant messages alternate, for chat templates that require it. Messages of
// one role are joined, and a placeholder separates tool results from a following user message.
func (r *Request) AlternateRoles() {
	var messages []Message
	add := func(message Message) {
		last := &Message{Role: System}
		if len(messages) > 0 {
			last = &messages[len(messages)-1]
		}
		switch {
		case last.Role == message.Role && len(last.ToolCalls) == 0:
			if len(messages) > 0 {
				last.Parts, last.ToolCalls = append(last.Parts, message.Parts...), message.ToolCalls
				return
			}
		case last.Role == System && message.Role == Assistant:
			messages = append(messages, Message{Role: User, Parts: []Part{TextPart("Begin.")}})
		case len(last.ToolCalls) > 0 && message.Role == User:
			messages = append(messages, Message{Role: Assistant, Parts: []Part{TextPart("I have the tool results.")}})
		}
		messages = append(messages, message)
	}
	for _, message := range r.Messages {
		add(message)
		if attachments := CollectAttachments(message.ToolCalls); len(attachments) > 0 {
			add(Message{Role: User, Parts: attachments})
			for _, call := range message.ToolCalls {
				call.Result.Parts = []Part{TextPart(JoinText(call.Result.Parts, `\n`))}
			}
		}
	}
	r.Messages = messages
}
