package classify

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	// contextLimit matches the size of the window in the wording of Anthropic, OpenAI, Gemini, xAI, vLLM, SGLang and llama.cpp.
	contextLimit = regexp.MustCompile(`(?:> |tokens allowed|limit of|(?:context|prompt|model|allowed) (?:length|size))(?: is| of| only|[ (])*(\d+)`)
	// tokenCount matches each number of tokens, or a sum of input and output tokens.
	tokenCount = regexp.MustCompile(`(\d+)(?: \+ (\d+)|(?: input)? tokens|\))`)
	// digitGroup matches a thousands separator.
	digitGroup = regexp.MustCompile(`,(\d{3})\b`)
)

// ParseTokenCounts returns the size of the request and of the context window that the message of a ContextWindow
// error states. Both are 0 unless it states both.
func ParseTokenCounts(message string) (requested, limit int) {
	message = digitGroup.ReplaceAllString(strings.ToLower(message), "$1")
	if match := contextLimit.FindStringSubmatch(message); match != nil {
		limit = parseCount(match[1])
	}
	// The largest count is the total, where a message also lists its parts.
	for _, match := range tokenCount.FindAllStringSubmatch(message, -1) {
		requested = max(requested, parseCount(match[1])+parseCount(match[2]))
	}
	if limit == 0 || requested <= limit {
		return 0, 0
	}
	return requested, limit
}

// parseCount returns 0 if digits is empty or out of range.
func parseCount(digits string) int {
	count, err := strconv.ParseInt(digits, 10, 31)
	if err != nil {
		return 0
	}
	return int(count)
}
