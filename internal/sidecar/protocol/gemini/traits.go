package gemini

import (
	"strings"

	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// ReadTraits records the provider dependencies of a request, excluding its history.
func (Codec) ReadTraits(t *ir.Traits, top rawjson.Object) {
	t.MarkStateful(t.Enter(toCamelCase(top), "cachedContent").IsNonEmpty(), "cached content")
	for tool := range t.Enter(top, "tools").OneOrMany() {
		for _, member := range toCamelCase(tool.Object()) {
			t.UsesTools = t.UsesTools || member.Name == "functionDeclarations" && member.Value.IsNonEmpty()
			if member.Name != "functionDeclarations" && member.Value != "null" {
				t.MarkHostedTool(member.Name, member.Name == "fileSearch" || member.Name == "retrieval")
			}
		}
	}
}

// ReadHistoryTraits records the provider dependencies of a request's history.
func (Codec) ReadHistoryTraits(t *ir.Traits, top rawjson.Object) {
	inspect := func(part rawjson.Object) {
		t.MarkStateful(isUploadedFile(toCamelCase(part.Get("fileData").Object()).Get("fileUri").Text()), ir.StoredFile)
	}
	for value := range t.Enter(top, "contents").OneOrMany() {
		content := value.Object()
		t.Prefill = readKeyword(content.Get("role")) == "MODEL"
		for value := range content.Get("parts").OneOrMany() {
			part := toCamelCase(value.Object())
			t.UsesTools = t.UsesTools || part.Get("functionCall").IsNonEmpty() || part.Get("functionResponse").IsNonEmpty() ||
				part.Get("toolCall").IsNonEmpty() || part.Get("executableCode").IsNonEmpty()
			t.HasHostedTools = t.HasHostedTools || findHostedPart(part) != ""
			inspect(part)
			for inner := range part.Get("functionResponse").Get("parts").OneOrMany() {
				inspect(toCamelCase(inner.Object()))
			}
		}
	}
}

// isUploadedFile reports whether a file's URI means something only to Google.
func isUploadedFile(uri rawjson.Text) bool {
	plain := uri.Unescape()
	return plain != "" && (!strings.HasPrefix(plain, "http") || strings.Contains(plain, "//generativelanguage.googleapis.com/"))
}

// findHostedPart names the tool that Google ran, if a part is its call or result.
func findHostedPart(part rawjson.Object) string {
	switch {
	case part.Get("executableCode") != "", part.Get("codeExecutionResult") != "":
		return "codeExecution"
	case part.Get("toolCall") != "", part.Get("toolResponse") != "":
		return "toolCall"
	default:
		return ""
	}
}
