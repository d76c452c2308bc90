package translate

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// maxErrorText bounds how much of an error's message is read. Its end may echo the prompt.
const maxErrorText = 400

// rejection is a target's error, and the request that caused it.
type rejection struct {
	// param and text are in lower case. text includes param.
	param, text string
	translation *Translation
}

func newRejection(param, message string, translation *Translation) rejection {
	param = strings.ToLower(param)
	return rejection{param, param + " " + strings.ToLower(message[:min(len(message), maxErrorText)]), translation}
}

func (r rejection) containsAny(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(r.text, phrase) })
}

func splitWords(text string) []string {
	return strings.FieldsFunc(text, func(c rune) bool { return c != '_' && !unicode.IsLetter(c) })
}

func (r rejection) containsWord(words ...string) bool {
	return slices.ContainsFunc(splitWords(r.text), func(word string) bool { return slices.Contains(words, word) })
}

// namesMember reports whether the error names a member. A name that is also an English word must be in param,
// quoted, or part of a path.
func (r rejection) namesMember(name string) bool {
	isDistinctive := strings.ContainsFunc(name, func(c rune) bool { return c == '_' || unicode.IsUpper(c) })
	name = strings.ToLower(name)
	return slices.Contains(splitWords(r.param), name) ||
		r.containsWord(name) && (isDistinctive || r.containsAny("'"+name+"'", `"`+name+`"`, "`"+name+"`", "."+name, name+":", ": "+name))
}

// parseNumberAfter returns the number that follows the first of prefixes that has one, and the text after it.
func (r rejection) parseNumberAfter(prefixes ...string) (number int, rest string) {
	for _, prefix := range prefixes {
		_, rest, _ = strings.Cut(r.text, prefix)
		rest = strings.TrimLeft(rest, "`")
		after := strings.TrimLeft(rest, "0123456789")
		if number, err := strconv.Atoi(rest[:len(rest)-len(after)]); err == nil && number > 1 {
			return number, after
		}
	}
	return 0, ""
}
