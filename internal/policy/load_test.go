package policy_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/llm-resilience/operator/internal/policy"
	"github.com/llm-resilience/operator/internal/sidecar/config"
)

const (
	minimalManifest = manifestHeader + "spec:\n  providers:\n    - name: a\n      type: OpenAI\n"
	asJSON          = `{"apiVersion": "llmresilience.dev\/v1alpha1", "kind": "LLMResiliencePolicy", "metadata": {"name": "p"},
	"spec": {"providers": [{"name": "a", "type": "OpenAI"}]}}`
	secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: keys}\nstringData: {k: hunter2}\n"
)

func wrapInList(item string) string {
	return "apiVersion: v1\nkind: List\nitems:\n- " + strings.ReplaceAll(item, "\n", "\n  ")
}

func TestLoad_AcceptsKubectlFormats(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(minimalManifest)
	if err != nil {
		t.Fatal(err)
	}
	expected := mustLoad(t, []byte(minimalManifest))
	for name, text := range map[string]string{
		"byte order mark":  "\ufeff" + minimalManifest,
		"UTF-16":           utf16,
		"CRLF":             strings.ReplaceAll(secret+"---\n"+minimalManifest, "\n", "\r\n"),
		"empty documents":  "# comment\n---\n---\n" + minimalManifest + "--- # end\n\n",
		"other kinds":      secret + "---\n" + minimalManifest + "---\n" + secret,
		"List":             wrapInList(minimalManifest),
		"JSON":             asJSON,
		"JSON values":      `{"apiVersion": "v1", "kind": "Secret"}` + asJSON,
		"status":           minimalManifest + "status: {observedGeneration: 1}\n",
		"merged and wider": manifestHeader + "spec: {providers: [{<<: {name: b, type: OpenAI}, name: a}]}",
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(expected, mustLoad(t, []byte(text))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestLoad_RejectsInvalidFile(t *testing.T) {
	for _, tt := range []struct{ name, file, expected string }{
		{"empty file", "", "contains no object with apiVersion"},
		{"other kinds only", secret, "contains no object with apiVersion"},
		{"bare spec", "providers: []", "it needs apiVersion and kind"},
		{"bad YAML", secret + "---\na: [", "document 2: "},
		{"misspelled field", minimalManifest + "  retry: {maxAtempts: 2}", `unknown field "spec.retry.maxAtempts" (spec.retry has: baseDelay, jitterPercent, maxAttempts, maxDelay)`},
		{"wrong case", minimalManifest + "      baseUrl: http://x", `unknown field "spec.providers[0].baseUrl"`},
		{"field outside spec", minimalManifest + "retry: {}", `unknown field "retry"`},
		{"misspelled metadata", strings.Replace(minimalManifest, "name: p", "name: p, label: {}", 1), `unknown field "metadata.label"`},
		{"field twice", minimalManifest + "      type: Gemini", `duplicate field "spec.providers[0].type"`},
		{"field twice in a List", wrapInList(minimalManifest + "      type: Gemini"), `duplicate field "spec.providers[0].type"`},
		{"missing separator", minimalManifest + secret, "put a line of --- between objects"},
		{"other version", strings.Replace(minimalManifest, "v1alpha1", "v1", 1), "write apiVersion: llmresilience.dev/v1alpha1"},
		{"misspelled kind", strings.Replace(minimalManifest, "LLMR", "LlmR", 1), "kind: LLMResiliencePolicy"},
		{"no spec", manifestHeader, "spec: Required value"},
		{"no name", strings.Replace(minimalManifest, "name: p", "", 1), "metadata.name: Required value"},
		{"name too long for a label", strings.Replace(minimalManifest, "name: p", "name: "+strings.Repeat("p", 64), 1), "metadata.name: Too long"},
		{"two policies", minimalManifest + "---\n" + minimalManifest, "contains 2 policies (p, p)"},
		{"too big for a ConfigMap", string(formatManifest(formatTarget("requestBody: {set: {a: " + strings.Repeat("x", 1<<20) + "}}"))), "would exceed 900 KiB"},
		{"huge file", minimalManifest + strings.Repeat("#\n", 9<<20), "larger than 16 MiB"},
		{"deep nesting", minimalManifest + "x: " + strings.Repeat("[", 1<<20), "exceeded max depth"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			if _, err := policy.Load([]byte(tt.file), ""); err == nil || !strings.Contains(err.Error(), tt.expected) {
				t.Errorf("got %v\nexpected %s", err, tt.expected)
			}
		})
	}
}

func TestLoad_SelectsPolicyByName(t *testing.T) {
	two := []byte(manifestHeader + "---\n" + strings.Replace(minimalManifest, "name: p", "name: q", 1))
	if got, err := policy.Load(two, "q"); err != nil || got.Policy != "q" {
		t.Errorf("got %v, %v; expected q, though p is invalid", got, err)
	}
	if _, err := policy.Load(two, "r"); err == nil || !strings.Contains(err.Error(), "choose one of p, q") {
		t.Errorf("got %v", err)
	}
}

// Whatever is admitted must give a config that a sidecar can read.
func FuzzLoad(f *testing.F) {
	for _, tt := range ruleRejections {
		f.Add(formatManifest(tt.spec))
	}
	f.Add([]byte(wrapInList(minimalManifest)))
	f.Add([]byte(asJSON))
	f.Fuzz(func(t *testing.T, file []byte) {
		compiled, err := policy.Load(file, "")
		if err != nil {
			return
		}
		written, err := compiled.Marshal()
		if err == nil {
			_, err = config.Parse(written)
		}
		if err != nil {
			t.Fatal(err)
		}
	})
}
