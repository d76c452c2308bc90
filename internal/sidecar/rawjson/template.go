package rawjson

import "strings"

// Template is a valid text with placeholders where its strings and numbers may vary.
//
// Nearly every event of a stream is the one before it with another token in it. An event that
// matches the template of a checked event is as valid and means the same, and matching costs a
// few comparisons where parsing costs a pass per field.
type Template struct {
	pieces []piece
}

// piece is literal text and the placeholder after it.
type piece struct {
	literal     string
	placeholder placeholder
	// name is that of the member whose value is the placeholder, and matched its text in the latest match.
	name, matched string
}

type placeholder uint8

const (
	noPlaceholder placeholder = iota
	stringPlaceholder
	integerPlaceholder
	// Anthropic pads each event with a random number of spaces.
	paddingPlaceholder
)

// Compile makes t the template of text, in which text[start:end] is a valid JSON object. The string
// and integer values of the members that varies accepts become placeholders.
func (t *Template) Compile(text string, start, end int, isVariable func(name string) bool) {
	text = strings.Clone(text)
	t.pieces = t.pieces[:0]
	from := 0
	addPiece := func(placeholderStart, placeholderEnd int, kind placeholder, name string) {
		t.pieces = append(t.pieces, piece{literal: text[from:placeholderStart], placeholder: kind, name: name})
		from = placeholderEnd
	}
	for i := start; i < end; {
		if text[i] != '"' {
			i++
			continue
		}
		name := text[i:skipString(text, i)]
		if i = skipSpace(text, i+len(name)); !hasByteAt(text, i, ':') || !isVariable(Value(name).Unescape()) {
			continue
		}
		value := skipSpace(text, i+1)
		if text[value] == '"' {
			i = skipString(text, value)
			addPiece(value+1, i-1, stringPlaceholder, Value(name).Unescape())
		} else if after := skipInteger(text, value); after > 0 && strings.IndexByte(".eE", text[after]) < 0 {
			i = after
			addPiece(value, i, integerPlaceholder, "")
		}
	}
	brace := strings.LastIndexByte(text[:end], '}')
	addPiece(len(strings.TrimRight(text[:brace], " ")), brace, paddingPlaceholder, "")
	addPiece(len(text), len(text), noPlaceholder, "")
}

// Match returns the length of the match with which text begins, or 0.
func (t *Template) Match(text string) int {
	i := 0
	for n := range t.pieces {
		p := &t.pieces[n]
		if !strings.HasPrefix(text[i:], p.literal) {
			return 0
		}
		i += len(p.literal)
		switch p.placeholder {
		case stringPlaceholder:
			start := i
			if i = skipValidText(text, i); i >= 0 {
				p.matched = text[start:i]
			}
		case integerPlaceholder:
			i = skipInteger(text, i)
		case paddingPlaceholder:
			for hasByteAt(text, i, ' ') {
				i++
			}
		case noPlaceholder:
		}
		if i < 0 {
			return 0
		}
	}
	return i
}

// FindText returns the escaped content, in the latest match, of the first string whose name is accepted.
func (t *Template) FindText(accept func(name string) bool) Text {
	for _, p := range t.pieces {
		if p.placeholder == stringPlaceholder && accept(p.name) {
			return Text(p.matched)
		}
	}
	return ""
}

// skipValidText returns the index of the quote that ends valid string content, or -1.
func skipValidText(text string, i int) int {
	for ; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			return i
		case c < ' ':
			return -1
		case c != '\\':
		case i+1 < len(text) && strings.IndexByte(`"\/bfnrt`, text[i+1]) >= 0:
			i++
		case i+5 < len(text) && text[i+1] == 'u' && strings.Trim(text[i+2:i+6], "0123456789abcdefABCDEF") == "":
			i += 5
		default:
			return -1
		}
	}
	return -1
}

// skipInteger returns the index after a valid unsigned integer, or -1.
func skipInteger(text string, start int) int {
	i := start
	for i < len(text) && '0' <= text[i] && text[i] <= '9' {
		i++
	}
	if i == start || (text[start] == '0' && i > start+1) {
		return -1
	}
	return i
}
