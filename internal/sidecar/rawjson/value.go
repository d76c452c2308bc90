package rawjson

import (
	"encoding/json/jsontext"
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/pretty"
)

const space = " \t\r\n"

// Value is a JSON value as it was written, with no space around it; empty if absent or null.
type Value string

// NewValue returns body as a Value without copying or checking it. Body must not change while the
// Value, or anything read from it, is in use.
func NewValue(body []byte) Value { return TrimValue(View(body)) }

// TrimValue returns s as a Value without checking it.
func TrimValue(s string) Value { return Value(strings.Trim(s, space)) }

// IsObject reports whether v is an object.
func (v Value) IsObject() bool { return v != "" && v[0] == '{' }

// IsArray reports whether v is an array.
func (v Value) IsArray() bool { return v != "" && v[0] == '[' }

// IsString reports whether v is a string.
func (v Value) IsString() bool { return len(v) >= 2 && v[0] == '"' }

// IsTrue reports whether v is true.
func (v Value) IsTrue() bool { return v == "true" }

// IsNonEmpty reports whether v is more than a placeholder: null, false, or an empty string, array or object.
func (v Value) IsNonEmpty() bool {
	if v.IsArray() || v.IsObject() {
		return skipSpace(string(v), 1) < len(v)-1
	}
	return v != "" && v != "null" && v != "false" && v != `""`
}

// Text returns the content of a string; of anything else, nothing.
func (v Value) Text() Text {
	if !v.IsString() {
		return ""
	}
	return Text(v[1 : len(v)-1])
}

// Unescape returns the unescaped content of a string. It is for keywords, not for prompts.
func (v Value) Unescape() string { return v.Text().Unescape() }

// Float returns a number; of anything else, 0.
func (v Value) Float() float64 {
	if v == "" || v == "null" {
		return 0
	}
	number, _ := strconv.ParseFloat(string(v), 64)
	return number
}

// Int returns a number, clamped to 32 bits; of anything else, 0.
func (v Value) Int() int { return int(max(min(v.Float(), math.MaxInt32), math.MinInt32)) }

// Compact returns v without white space between its tokens.
func (v Value) Compact() Value { return NewValue(pretty.Ugly([]byte(v))) }

// FormatNumber returns n as a Value; absent if 0.
func FormatNumber(n int) Value {
	if n == 0 {
		return ""
	}
	return Value(strconv.Itoa(n))
}

// FormatBool returns b as a Value.
func FormatBool(b bool) Value { return Value(strconv.FormatBool(b)) }

// Text is the content of a JSON string, still escaped. Joining two gives a third.
type Text string

// Quote escapes s. U+2028 and U+2029 are escaped too, because Python's SDKs split a stream's lines at them.
func Quote(s string) Text {
	quoted, _ := jsontext.AppendQuote(make([]byte, 0, len(s)+len(s)/8+2), s) // Invalid UTF-8 is replaced.
	return Value(strings.ReplaceAll(strings.ReplaceAll(View(quoted), "\u2028", `\u2028`), "\u2029", `\u2029`)).Text()
}

// Unescape unescapes t.
func (t Text) Unescape() string {
	if strings.IndexByte(string(t), '\\') < 0 {
		return string(t)
	}
	plain, _ := jsontext.AppendUnquote(make([]byte, 0, len(t)), t.Value()) // Invalid UTF-8 is replaced.
	return View(plain)
}

// Clone returns a copy of t, which may outlive the JSON that t was read from.
func (t Text) Clone() Text { return Text(strings.Clone(string(t))) }

// Value returns t as a string; absent if t is empty.
func (t Text) Value() Value {
	if t == "" {
		return ""
	}
	return Value(`"` + t + `"`)
}

// IsBlank reports whether t is only white space.
func (t Text) IsBlank() bool {
	rest := strings.TrimSpace(string(t))
	for len(rest) >= 2 && rest[0] == '\\' && strings.IndexByte("nrtf", rest[1]) >= 0 {
		rest = strings.TrimSpace(rest[2:])
	}
	return rest == ""
}
