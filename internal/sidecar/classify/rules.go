package classify

import (
	"net/http"
	"slices"
	"strings"
)

// Rule assigns a class to the errors that match all of its conditions.
type Rule struct {
	Providers       []string `json:"providers,omitempty"`
	StatusCodes     []int    `json:"statusCodes,omitempty"`
	MessageContains string   `json:"messageContains,omitempty"`
	Class           Class    `json:"class"`
}

// AppliesTo reports whether the rule covers a provider.
func (r Rule) AppliesTo(provider string) bool {
	return len(r.Providers) == 0 || slices.Contains(r.Providers, provider)
}

func (r Rule) matches(e Error, message string) bool {
	status := len(r.StatusCodes) == 0 || slices.Contains(r.StatusCodes, e.Status) ||
		(e.inSuccess && slices.Contains(r.StatusCodes, http.StatusOK))
	return status && strings.Contains(message, strings.ToLower(r.MessageContains))
}

// Classify decides by the first of the user's rules that matches, and then by the built-in table.
func (e Error) Classify(header http.Header, rules []Rule) Class {
	message := strings.ToLower(e.Message)
	for _, rule := range rules {
		if rule.matches(e, message) {
			return rule.Class
		}
	}
	if e.Status == http.StatusBadRequest || e.Status == http.StatusUnprocessableEntity {
		message = stripQuotedInput(message)
	}
	for _, rule := range builtinRules {
		if rule.matches(e, message) {
			return rule.class
		}
	}
	// A provider that accepted the request and then failed without naming a cause is at fault itself.
	unexplained := e.Status == http.StatusOK && len(e.Codes) == 0
	if e.Status >= 500 || unexplained || header.Get(ShouldRetryHeader) == "true" {
		return ServerError
	}
	return InvalidRequest
}

// IsBadOutput reports whether the error says that the model's output could not be parsed. A user's
// rule can give any error the class Malformed; only the built-in rows mean this.
func (e Error) IsBadOutput() bool { return e.Classify(nil, nil) == Malformed }

// stripQuotedInput cuts a validation message where it may begin to quote the request, so that no prompt can
// pass for an outage.
func stripQuotedInput(message string) string {
	for _, opening := range []string{": ", `"`, " '", "='", "{", "[", "\n"} {
		message, _, _ = strings.Cut(message, opening)
	}
	return message
}

// builtinRule is a row of the built-in table. It matches when each list that it has contains a match.
type builtinRule struct {
	class    Class
	statuses []int
	codes    []string
	phrases  []string
}

func (r builtinRule) matches(e Error, message string) bool {
	return (r.statuses == nil || slices.Contains(r.statuses, e.Status)) &&
		(r.codes == nil || slices.ContainsFunc(e.Codes, r.matchesCode)) &&
		(r.phrases == nil || slices.ContainsFunc(r.phrases, func(phrase string) bool { return strings.Contains(message, phrase) }))
}

func (r builtinRule) matchesCode(code string) bool {
	return slices.ContainsFunc(r.codes, func(pattern string) bool {
		suffix, isPattern := strings.CutPrefix(pattern, "*")
		return code == pattern || isPattern && strings.HasSuffix(code, suffix)
	})
}
