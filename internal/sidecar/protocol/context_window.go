package protocol

import (
	"fmt"
	"strings"

	"github.com/llm-resilience/operator/internal/sidecar/classify"
)

// ContextWindowWording is the text by which an API's clients recognize a ContextWindow error, and compact their history.
type ContextWindowWording struct {
	// Template takes the request's token count and then the limit.
	Template string
	// Prefix precedes a message that does not state both numbers.
	Prefix string
}

// FormatMessage returns the error's message, in this wording if its class is ContextWindow.
func (w ContextWindowWording) FormatMessage(localError LocalError) string {
	if localError.Class != classify.ContextWindow {
		return localError.Message
	}
	if requested, limit := classify.ParseTokenCounts(localError.Message); limit > 0 {
		return fmt.Sprintf(w.Template, requested, limit)
	}
	if strings.HasPrefix(localError.Message, w.Prefix) {
		return localError.Message
	}
	return w.Prefix + ": " + localError.Message
}
