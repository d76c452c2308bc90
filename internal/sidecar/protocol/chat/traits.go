package chat

import (
	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// ReadTraits records the provider dependencies of a request, excluding its history.
func (Codec) ReadTraits(t *ir.Traits, top rawjson.Object) {
	t.HasHostedState = top.Get("data_sources").IsNonEmpty()
	t.HasHostedTools = t.HasHostedState || top.Get("web_search_options") != ""
	t.Require(!t.Enter(top, "store").IsTrue(), "a completion to be stored")
	t.Require(!t.Enter(top, "moderation").IsNonEmpty(), ir.Moderation)
	t.Require(!t.Enter(top, "continue_final_message").IsTrue(), ir.Prefill)
	t.UsesTools = t.Enter(top, "functions").IsNonEmpty()
	readToolTraits(t, t.Enter(top, "tools"))
}

func readToolTraits(t *ir.Traits, tools rawjson.Value) {
	for value := range tools.Elements() {
		t.UsesTools = true
		if tool := value.Object(); !isFunction(tool) && tool.Get("type") != `"custom"` {
			t.MarkHostedTool(tool.Get("type").Unescape(), false)
		}
	}
}

// ReadHistoryTraits records the provider dependencies of a request's history.
func (Codec) ReadHistoryTraits(t *ir.Traits, top rawjson.Object) {
	for value := range t.Enter(top, "messages").Elements() {
		message := value.Object()
		if role := message.Get("role"); role != `"system"` && role != `"developer"` {
			t.Prefill = role == `"assistant"`
			t.UsesTools = t.UsesTools || role == `"tool"` || role == `"function"`
		}
		t.UsesTools = t.UsesTools || message.Get("tool_calls").IsNonEmpty() || message.Get("function_call").IsNonEmpty()
		readToolTraits(t, message.Get("tools"))
		// A server that lacks these markers would begin a new message.
		t.Require(!message.Get("prefix").IsTrue() && !message.Get("partial").IsTrue(), ir.Prefill)
		t.MarkStateful(message.Get("audio").Get("id") != "", ir.StoredState)
		for part := range message.Get("content").Elements() {
			t.MarkStateful(part.Get("file").Get("file_id") != "", ir.StoredFile)
		}
	}
}
