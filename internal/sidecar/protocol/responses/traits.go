package responses

import (
	"strings"

	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// ReadTraits records the provider dependencies of a request, excluding its history.
func (Codec) ReadTraits(t *ir.Traits, top rawjson.Object) {
	t.MarkStateful(t.Enter(top, "previous_response_id").IsNonEmpty(), "a previous response")
	t.MarkStateful(t.Enter(top, "conversation").IsNonEmpty(), "a stored conversation")
	t.MarkStateful(t.Enter(top, "prompt").IsNonEmpty(), "a stored prompt")
	t.MarkStateful(t.Enter(top, "background").IsTrue(), "a background response")
	t.SideEffects = top.Get("conversation").IsNonEmpty() || top.Get("background").IsTrue()
	t.Require(!t.Enter(top, "context_management").IsNonEmpty(), "context management by the provider")
	t.Require(!t.Enter(top, "moderation").IsNonEmpty(), ir.Moderation)
	readToolTraits(t, t.Enter(top, "tools"))
}

// readToolTraits reads a list of tools, or the object in which a configuration update adds and replaces them.
func readToolTraits(t *ir.Traits, tools rawjson.Value) {
	if changes := tools.Object(); len(changes) > 0 {
		readToolTraits(t, changes.Get("add"))
		readToolTraits(t, changes.Get("replace"))
	}
	for value := range tools.Elements() {
		t.UsesTools = true
		switch tool := unwrapDefinition(value).Object(); tool.Get("type").Unescape() {
		case "", "function", "custom":
		case "namespace":
			readToolTraits(t, tool.Get("tools"))
		default:
			if kind := tool.Get("type").Unescape(); findClientTool(tool) == nil {
				t.MarkHostedTool(kind, kind == "file_search" || tool.Get("container").IsString() || tool.Get("environment").Get("container_id") != "")
			}
		}
	}
}

// ReadHistoryTraits records the provider dependencies of a request's history.
func (Codec) ReadHistoryTraits(t *ir.Traits, top rawjson.Object) {
	for value := range t.Enter(top, "input").Elements() {
		item := value.Object()
		kind := getItemType(item)
		readToolTraits(t, item.Get("tools"))
		t.UsesTools = t.UsesTools || strings.HasSuffix(kind, "_call") || strings.HasSuffix(kind, "_output")
		if role := item.Get("role"); role != `"system"` && role != `"developer"` {
			t.Prefill = role == `"assistant"`
		}
		switch kind {
		case "message", "function_call_output", "custom_tool_call_output":
			for _, name := range [...]string{"content", "output"} {
				for part := range item.Get(name).Elements() {
					t.MarkStateful(part.Get("file_id") != "", ir.StoredFile)
				}
			}
		case "item_reference", "compaction", "compaction_summary", "compaction_trigger":
			t.Stateful = true
			t.RejectField(ir.StoredState, "input[]."+kind)
		default:
			t.MarkSideEffects(kind == "mcp_approval_response", "an approval of an MCP call")
			t.HasHostedTools = t.HasHostedTools || isHostedItem(item)
		}
	}
}
