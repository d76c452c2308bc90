package rawjson

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzVisitMembers_MatchesStandardLibrary(f *testing.F) {
	for _, seed := range []string{
		`{}`, ` { "a" : 1 , "b":[{"c":"}"}],"d":null } `, `{"a":"\\","b":"\"","\u006dodel":"x"}`, `{"a":1,"a":2}`,
		`{"a":"`, `{"a"`, `{"a":}`, `[1]`, ``, `{"\`, `{"a":[[`, `{"a":-1.5e3}`,
		`{"a":"\"code\" \"with\\\" many \"quotes\" and a backslash last \\","b":"\"1234567","c":"\"12345678"}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := map[string]string{}
		err := Value(text).VisitMembers(func(name string, value Value) { got[name] = string(value) })
		var expected map[string]json.RawMessage
		// The two differ in what they put for bad UTF-8 and lone surrogates.
		if json.Unmarshal([]byte(text), &expected) != nil || expected == nil || !utf8.ValidString(text) ||
			strings.Contains(strings.ToLower(text), `\ud`) || errors.Is(err, ErrTooDeep) {
			return
		}
		if err != nil || len(got) != len(expected) || !Value(text).IsValid() {
			t.Fatalf("got %q and error %v, expected %s", got, err, expected)
		}
		for name, value := range expected {
			if got[name] != string(value) {
				t.Errorf("member %q is %s, expected %s", name, got[name], value)
			}
		}
	})
}

func TestIsValid_RejectsDeepNesting(t *testing.T) {
	nested := func(depth int) string { return `{"a":` + strings.Repeat("[", depth) + strings.Repeat("]", depth) + "}" }
	if !Value(nested(MaxDepth - 1)).IsValid() {
		t.Error("nesting within the limit is not valid")
	}
	deep := nested(5_000_000)
	if err := Value(deep).VisitMembers(func(string, Value) {}); !errors.Is(err, ErrTooDeep) || Value(deep).IsValid() {
		t.Errorf("Members gave %v and Valid %v, expected a refusal from both", err, Value(deep).IsValid())
	}
}

const templateSource = `{"type":"delta","n":12,"index":0,"text":"hi"  }`

func compileTestTemplate() *Template {
	var template Template
	template.Compile(templateSource, 0, len(templateSource), func(name string) bool { return name == "text" || name == "n" })
	return &template
}

func TestTemplate_MatchesOnlyVariableMembers(t *testing.T) {
	for text, expected := range map[string]bool{
		`{"type":"delta","n":0,"index":0,"text":""}`:                  true,
		`{"type":"delta","n":345,"index":0,"text":"\"\u00e9\n é"   }`: true,
		`{"type":"error","n":1,"index":0,"text":"a"}`:                 false,
		`{"type":"delta","n":1,"index":1,"text":"a"}`:                 false,
		`{"type":"delta","n":01,"index":0,"text":"a"}`:                false,
		`{"type":"delta","n":1,"index":0,"text":"\x"}`:                false,
		`{"type":"delta","n":1,"index":0,"text":"a","error":"b"}`:     false,
		`{"type":"delta","n":1,"index":0,"text":"cut`:                 false,
		"{\"type\":\"delta\",\"n\":1,\"index\":0,\"text\":\"a\nb\"}":  false,
	} {
		if got := compileTestTemplate().Match(text) == len(text); got != expected {
			t.Errorf("matched %s: %v, expected %v", text, got, expected)
		}
	}
}

func FuzzTemplate_MatchesOnlyValidJSON(f *testing.F) {
	f.Add(templateSource, `{"type":"delta","n":7,"index":0,"text":"\u12aF"} and more`)
	f.Add(`{"a":{"n":1.5,"text":["text"]},"text" : "\\"}`, `{"a":{"n":1.5,"text":["text"]},"text" : "x"}`)
	f.Fuzz(func(t *testing.T, model, text string) {
		if !Value(model).IsValid() || !strings.HasSuffix(model, "}") {
			return
		}
		var template Template
		template.Compile(model, 0, len(model), func(name string) bool { return name == "text" || name == "n" })
		if template.Match(model) != len(model) {
			t.Fatalf("%s does not match its own template", model)
		}
		if n := template.Match(text); n > 0 && !json.Valid([]byte(text[:n])) {
			t.Fatalf("%s matched, and is not valid", text[:n])
		}
	})
}
