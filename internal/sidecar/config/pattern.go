package config

import "strings"

// MatchPattern reports whether name matches pattern, in which * matches any text, slashes included.
func MatchPattern(pattern, name string) bool {
	first, rest, wild := strings.Cut(pattern, "*")
	name, ok := strings.CutPrefix(name, first)
	if !wild {
		return ok && name == ""
	}
	for ok {
		var literal string
		if literal, rest, wild = strings.Cut(rest, "*"); !wild {
			return strings.HasSuffix(name, literal)
		}
		_, name, ok = strings.Cut(name, literal)
	}
	return false
}
