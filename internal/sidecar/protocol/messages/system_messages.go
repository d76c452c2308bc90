package messages

import (
	"cmp"
	"slices"
	"strings"

	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/models"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// readMessageEffort returns the effort of the last system message that sets one.
func readMessageEffort(top rawjson.Object) (effort models.Effort) {
	messages := top.Get("messages")
	if !strings.Contains(string(messages), `"output_config"`) {
		return 0
	}
	for message := range messages.Elements() {
		effort = cmp.Or(models.ParseEffort(message.Get("output_config").Get("effort").Unescape()), effort)
	}
	return effort
}

func findLastUser(messages []rawjson.Value) int {
	for index, message := range slices.Backward(messages) {
		if message.Get("role") == `"user"` {
			return index
		}
	}
	return -1
}

// isCleared reports whether a system message has expired, so that the model no longer sees it.
func isCleared(message rawjson.Object, index, lastUser int) bool {
	return message.Get("clear_at") == `"next_user_message"` && index < lastUser
}

// demoteSystemMessages gives system messages the role user, in place, as Claude Code does for a model that lacks
// them. Moving their text to the top would invalidate the prompt cache with each new one.
func demoteSystemMessages(p *ir.Patch) {
	messages := slices.Collect(p.Top.Get("messages").Elements())
	lastUser := findLastUser(messages)
	for index, value := range messages {
		switch message := value.Object(); {
		case message.Get("role") != `"system"`:
		case isCleared(message, index, lastUser) || !message.Get("content").IsNonEmpty():
			p.RemoveElement(value)
		default:
			p.Replace(message.Get("role"), `"user"`)
			p.Remove(message, "clear_at", "output_config")
		}
	}
}

// NeedsRewrite reports whether the target rejects the structure of a request.
func (Codec) NeedsRewrite(top rawjson.Object, t ir.TargetModel) bool {
	if t.Has(models.FunctionsOnly) {
		return true
	}
	if !t.Has(models.NoSystemMessages) {
		return false
	}
	for message := range top.Get("messages").Elements() {
		if members := message.Object(); members.Get("role") == `"system"` {
			for block := range members.Get("content").Elements() {
				if block.Get("type") != `"text"` {
					return true
				}
			}
		}
	}
	return false
}
