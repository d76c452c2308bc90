// Package rawjson reads, writes and patches JSON without decoding or copying its strings.
package rawjson

import (
	"encoding/json/jsontext"
	"errors"
	"iter"
	"unsafe"
)

// MaxDepth is the deepest nesting accepted. It bounds the stack of every recursive reader.
const MaxDepth = 1000

// Why a text could not be read.
var (
	ErrNotObject = errors.New("not a JSON object")
	ErrTooDeep   = errors.New("JSON nested more than 1000 levels deep")
)

// View returns data as a string. It and its substrings are valid only while data is unchanged: clone what must
// outlive a pooled buffer.
func View(data []byte) string {
	return unsafe.String(unsafe.SliceData(data), len(data)) // Copying a prompt costs more than proxying it.
}

// VisitMembers calls visit with the name and value of each member of an object. The value may be the literal null.
//
// It does not validate what it skips, and it skips strings with strings.IndexByte: prompts are
// mostly long strings, which a decoder reads a byte at a time.
func (v Value) VisitMembers(visit func(name string, value Value)) error {
	object := string(v)
	i := skipSpace(object, 0)
	if !hasByteAt(object, i, '{') {
		return ErrNotObject
	}
	if i = skipSpace(object, i+1); hasByteAt(object, i, '}') {
		return nil
	}
	for hasByteAt(object, i, '"') {
		nameEnd := skipString(object, i)
		colon := skipSpace(object, nameEnd)
		if !hasByteAt(object, colon, ':') {
			break
		}
		start := skipSpace(object, colon+1)
		end, err := skipValue(object, start)
		if err != nil {
			return err
		}
		visit(v[i:nameEnd].Unescape(), v[start:end])
		if i = skipSpace(object, end); hasByteAt(object, i, '}') {
			return nil
		}
		if !hasByteAt(object, i, ',') {
			break
		}
		i = skipSpace(object, i+1)
	}
	return ErrNotObject
}

// Elements yields the elements of an array; of anything else, none. It does not validate what it skips.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		array := string(v)
		for i, before := skipSpace(array, 0), byte('['); hasByteAt(array, i, before); before = ',' {
			start := skipSpace(array, i+1)
			end, err := skipValue(array, start)
			if err != nil || end == start || !yield(v[start:end]) {
				return
			}
			i = skipSpace(array, end)
		}
	}
}

// IsValid reports whether v is one JSON value, nested no deeper than MaxDepth.
func (v Value) IsValid() bool {
	if len(v) > MaxDepth {
		if _, err := skipValue(string(v), skipSpace(string(v), 0)); errors.Is(err, ErrTooDeep) {
			return false
		}
	}
	return jsontext.Value(viewBytes(string(v))).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// IsValidSequence reports whether text is any number of JSON values.
func IsValidSequence(text string) bool {
	for start := skipSpace(text, 0); start < len(text); {
		end, _ := skipValue(text, start)
		if !Value(text[start:end]).IsValid() {
			return false
		}
		start = skipSpace(text, end)
	}
	return true
}

func skipValue(text string, i int) (int, error) {
	depth := 0
	for i < len(text) {
		switch text[i] {
		case '"':
			if i = skipString(text, i); depth == 0 {
				return i, nil
			}
			continue
		case '{', '[':
			if depth++; depth > MaxDepth {
				return i, ErrTooDeep
			}
		case '}', ']':
			if depth == 0 {
				return i, nil
			}
			if depth--; depth == 0 {
				return i + 1, nil
			}
		case ',', ' ', '\t', '\r', '\n':
			if depth == 0 {
				return i, nil
			}
		}
		i++
	}
	return i, ErrNotObject
}

func skipSpace(text string, i int) int {
	for i < len(text) && text[i] <= ' ' {
		i++
	}
	return i
}

func viewBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

func hasByteAt(text string, i int, c byte) bool { return i < len(text) && text[i] == c }
