package messages

import (
	"strings"

	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// ReadTraits records the provider dependencies of a request, excluding its history.
func (Codec) ReadTraits(t *ir.Traits, top rawjson.Object) {
	if top.Get("mcp_servers").IsNonEmpty() {
		t.MarkHostedTool("mcp", false)
	}
	t.MarkStateful(t.Enter(top, "container").IsNonEmpty() || t.Enter(top, "thread").IsNonEmpty(), ir.StoredState)
	t.Require(!t.Enter(top, "inference_geo").IsNonEmpty(), "a demand on where inference runs")
	t.Require(!t.Enter(top, "fallbacks").IsNonEmpty(), "fallbacks by the provider")
	t.Require(!t.Enter(top, "compaction").IsNonEmpty() && clearsOnlyThinking(t.Enter(top, "context_management")), "context management by the provider")
	for tool := range t.Enter(top, "tools").Elements() {
		readToolTraits(t, tool)
	}
}

func readToolTraits(t *ir.Traits, tool rawjson.Value) {
	t.UsesTools = true
	switch kind := tool.Get("type").Unescape(); kind {
	case "", "custom", "tool_reference":
	case "tool_definition":
		readToolTraits(t, tool.Get("definition"))
	default:
		if _, isBuiltin := findBuiltinTool(kind); !isBuiltin {
			t.MarkHostedTool(kind, false)
		}
	}
}

// clearsOnlyThinking reports whether context management is absent or only drops thinking, as a
// change of model does anyway.
func clearsOnlyThinking(management rawjson.Value) bool {
	edits := management.Get("edits")
	for edit := range edits.Elements() {
		if !strings.HasPrefix(edit.Get("type").Unescape(), "clear_thinking") {
			return false
		}
	}
	return management == "" || edits.IsNonEmpty()
}

// ReadHistoryTraits records the provider dependencies of a request's history.
func (Codec) ReadHistoryTraits(t *ir.Traits, top rawjson.Object) {
	for value := range t.Enter(top, "messages").Elements() {
		message := value.Object()
		if role := message.Get("role"); role != `"system"` {
			t.Prefill = role == `"assistant"`
		}
		for value := range message.Get("content").Elements() {
			block := value.Object()
			readBlockTraits(t, block)
			for inner := range block.Get("content").Elements() {
				readBlockTraits(t, inner.Object())
			}
		}
	}
}

func readBlockTraits(t *ir.Traits, block rawjson.Object) {
	kind := block.Get("type").Unescape()
	t.MarkStateful(kind == "container_upload" || block.Get("source").Get("type") == `"file"`, ir.StoredFile)
	t.HasHostedTools = t.HasHostedTools || isHostedBlock(block)
	t.Require(kind != "compaction", "context management by the provider")
	t.UsesTools = t.UsesTools || strings.Contains(kind, "tool_")
	if kind == "tool_addition" {
		readToolTraits(t, block.Get("tool"))
	}
	for change := range block.Get("tool_changes").Elements() {
		readBlockTraits(t, change.Object())
	}
}
