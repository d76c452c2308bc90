// Package sse finds the events in the bytes of a server-sent event stream, without copying them.
package sse

import "strings"

// MaxEventSize is the longest event accepted, as in the OpenAI and Anthropic Go SDKs.
const MaxEventSize = 32 << 20

// FindEventEnd returns the length of the first event of text, with its blank line, or 0 if it is incomplete. The
// first searched bytes are known to contain no complete event.
func FindEventEnd(text string, searched int) int {
	for i := max(searched-len("\n\r"), 0); ; {
		newline := strings.IndexByte(text[i:], '\n')
		if newline < 0 {
			return 0
		}
		i += newline + 1
		if strings.HasPrefix(text[i:], "\n") {
			return i + 1
		}
		if strings.HasPrefix(text[i:], "\r\n") {
			return i + 2
		}
	}
}

// Event is a parsed block of lines.
type Event struct {
	Name string
	// Data is empty for a comment.
	Data string
	// Offset is where Data is in the block, or -1 if it was joined from several lines.
	Offset int
}

// Parse reads one block of lines.
//
// A line that is no SSE field counts as data: Gemini sends errors so, and otherwise it is damage
// that must not pass unseen.
func Parse(block string) Event {
	var (
		event  Event
		joined strings.Builder
		next   int
	)
	for line := range strings.Lines(block) {
		end := next + len(strings.TrimRight(line, "\r\n"))
		content := strings.TrimPrefix(block[next:end], "\ufeff")
		next += len(line)
		field, value, _ := strings.Cut(content, ":")
		switch field {
		case "", "id", "retry":
			continue
		case "event":
			event.Name = strings.TrimSpace(value)
			continue
		case "data":
			content = strings.TrimPrefix(value, " ")
		}
		if event.Data == "" {
			event.Data, event.Offset = content, end-len(content)
			continue
		}
		if joined.Len() == 0 {
			joined.WriteString(event.Data)
		}
		joined.WriteByte('\n')
		joined.WriteString(content)
		event.Data, event.Offset = joined.String(), -1
	}
	return event
}
