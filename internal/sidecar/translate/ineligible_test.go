package translate_test

import (
	"strings"
	"testing"

	"github.com/llm-resilience/operator/internal/provider"
	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/translate"
)

// formatRequestWithPart is a request whose one message contains a part.
func formatRequestWithPart(api protocol.API, part string) string {
	return map[protocol.API]string{
		chat:      `{"messages":[{"role":"user","content":[` + part + `]}]}`,
		responses: `{"input":[{"role":"user","content":[` + part + `]}]}`,
		messages:  `{"messages":[{"role":"user","content":[` + part + `]}]}`,
		gemini:    `{"contents":[{"parts":[` + part + `]}]}`,
	}[api]
}

func TestPrepare_KeepsDependentRequestsOnOriginalProvider(t *testing.T) {
	stateful, acting := protocol.Traits{Stateful: true}, protocol.Traits{SideEffects: true}
	for _, test := range []struct {
		api      protocol.API
		body     string
		expected protocol.Traits
	}{
		{responses, formatMinimalRequest(responses, `"previous_response_id":"resp_1"`), stateful},
		{responses, formatMinimalRequest(responses, `"conversation":"conv_1"`), protocol.Traits{Stateful: true, SideEffects: true}},
		{responses, formatMinimalRequest(responses, `"background":true`), protocol.Traits{Stateful: true, SideEffects: true}},
		{responses, formatMinimalRequest(responses, `"prompt":{"id":"p"}`), stateful},
		{responses, formatMinimalRequest(responses, `"tools":[{"type":"mcp"}]`), acting},
		{responses, formatMinimalRequest(responses, `"tools":[{"type":"teleport"}]`), acting},
		{responses, formatMinimalRequest(responses, `"tools":[{"type":"web_search"}]`), protocol.Traits{}},
		{responses, `{"input":[{"id":"msg_1"}]}`, stateful},
		{responses, `{"input":[{"type":"compaction","encrypted_content":"x"}]}`, stateful},
		{responses, formatRequestWithPart(responses, `{"type":"input_image","file_id":"f"}`), stateful},
		{chat, formatRequestWithPart(chat, `{"type":"file","file":{"file_id":"f"}}`), stateful},
		{chat, `{"messages":[{"role":"assistant","audio":{"id":"a"}}]}`, stateful},
		{chat, formatMinimalRequest(chat, `"web_search_options":{}`), protocol.Traits{}},
		{chat, formatMinimalRequest(chat, `"store":true`), protocol.Traits{}},
		{messages, formatRequestWithPart(messages, `{"type":"image","source":{"type":"file","file_id":"f"}}`), stateful},
		{messages, formatMinimalRequest(messages, `"container":"c"`), stateful},
		{messages, formatMinimalRequest(messages, `"mcp_servers":[{}]`), acting},
		{messages, formatMinimalRequest(messages, `"tools":[{"type":"code_execution_20260120"}]`), acting},
		{messages, formatMinimalRequest(messages, `"tools":[{"type":"computer_20251124"}]`), protocol.Traits{}},
		{messages, formatMinimalRequest(messages, `"inference_geo":"us"`), protocol.Traits{}},
		{messages, formatMinimalRequest(messages, `"context_management":{"edits":[{"type":"clear_tool_uses_20250919"}]}`), protocol.Traits{}},
		{gemini, formatMinimalRequest(gemini, `"cached_content":"c"`), stateful},
		{gemini, formatMinimalRequest(gemini, `"tools":[{"codeExecution":{}}]`), acting},
		{gemini, formatMinimalRequest(gemini, `"tools":[{"google_search":{}}]`), protocol.Traits{}},
		{gemini, formatRequestWithPart(gemini, `{"fileData":{"mimeType":"image/png","fileUri":"gs://b/o"}}`), stateful},
		{gemini, formatRequestWithPart(gemini, `{"fileData":{"mimeType":"image/png","fileUri":"https://generativelanguage.googleapis.com/v1beta/files/f"}}`), stateful},
	} {
		r := newRequest(test.api, test.body)
		if got := translate.ReadTraits(r); got.Stateful != test.expected.Stateful || got.SideEffects != test.expected.SideEffects {
			t.Errorf("%s has %+v, expected %+v", test.body, got, test.expected)
		}
		for _, to := range apis {
			if _, err := prepareIn(to, testModels[to][0], r); getSkipReason(err) == "" || getSkipReason(err) == ir.Malformed {
				t.Errorf("%s to %s: %v", test.body, to, err)
			}
		}
		if _, err := translate.Prepare(r, translate.Destination{Type: provider.OpenAI, IsOriginalProvider: true, IsFirst: true, Model: "other"}); err != nil {
			t.Errorf("%s to another model of the original provider: %v", test.body, err)
		}
	}
}

func TestPrepare_NamesUnsupportedFeature(t *testing.T) {
	const (
		user      = `{"role":"user","content":"Hi"}`
		call      = `{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"f","arguments":"{oops"}}]}`
		result    = `{"role":"tool","tool_call_id":"a","content":"x"}`
		recursive = `{"type":"object","properties":{"a":{"$ref":"#/$defs/a"}},"$defs":{"a":{"type":"array","items":{"$ref":"#/$defs/a"}}}}`
	)
	for _, test := range []struct {
		from, to protocol.API
		body     string
		expected string
	}{
		{chat, messages, formatMinimalRequest(chat, `"n":2`), ir.MultipleCandidates},
		{chat, messages, formatMinimalRequest(chat, `"logprobs":true`), ir.Logprobs},
		{chat, messages, formatMinimalRequest(chat, `"modalities":["text","audio"]`), ir.MediaOutput},
		{chat, messages, formatMinimalRequest(chat, `"secret plan":1`), ir.UnknownField},
		{chat, messages, formatMinimalRequest(chat, `"response_format":{"type":"json_object"}`), "JSON mode without a schema"},
		{chat, messages, formatMinimalRequest(chat, formatChatSchema(recursive)), ir.OutputSchema},
		{chat, messages, formatMinimalRequest(chat, formatChatSchema(`{"type":"object","additionalProperties":{"type":"string"}}`)), ir.OutputSchema},
		{chat, responses, formatMinimalRequest(chat, formatChatSchema(`{"type":"array"}`)), ir.OutputSchema},
		{chat, messages, formatRequestWithPart(chat, `{"type":"input_audio","input_audio":{"format":"wav","data":"AAAA"}}`), ir.UnknownMedia},
		{chat, gemini, formatRequestWithPart(chat, `{"type":"hologram"}`), ir.UnknownContent},
		{chat, gemini, `{"messages":[{"role":"user","content":"Hi","images":["x"]}]}`, ir.UnknownContent},
		{chat, messages, `{"messages":[` + user + `,` + call + `,` + result + `]}`, "tool arguments that are not a JSON object"},
		{chat, responses, `{"messages":[` + user + `,` + call + `]}`, "a tool call without its result"},
		{chat, responses, `{"messages":[` + user + `,` + result + `]}`, "a tool result without its call"},
		{chat, messages, `{"messages":[` + user + `,{"role":"assistant","content":"So"}]}`, ir.Prefill},
		{messages, chat, `{"messages":[` + user + `,{"role":"assistant","content":"So"}]}`, ir.Prefill},
		{messages, chat, formatRequestWithPart(messages, `{"type":"document","source":{"type":"url","url":"https://example.com/a.pdf"}}`), "a document given by URL"},
		{messages, chat, formatRequestWithPart(messages, `{"type":"hologram"}`), ir.UnknownContent},
		{responses, chat, formatRequestWithPart(responses, `{"type":"input_video"}`), ir.UnknownContent},
		{gemini, chat, formatRequestWithPart(gemini, `{"inlineData":{"mimeType":"video/mp4","data":"AAAA"}}`), ir.UnknownMedia},
		{gemini, chat, formatRequestWithPart(gemini, `{"executableCode":{"code":"1"}}`), ir.HostedTool},
		{chat, messages, `{"messages":[]}`, "no messages"},
		{chat, messages, `{"messages":[` + user + `,` + user[:20], ir.Malformed},
		{chat, messages, `{"messages":[` + user + `,"text"]}`, ir.Malformed},
		{chat, messages, `{"messages":[` + user + `,{"role":"user","content":{"text":"x"}}]}`, ir.Malformed},
		{chat, messages, formatRequestWithPart(chat, `{"type":"text","text":"a"},{"type":"text","text":5}`), ir.Malformed},
		{chat, messages, formatMinimalRequest(chat, `"temperature":"hot"`), ir.Malformed},
		{chat, chat, `[]`, ir.Malformed},
		{chat, messages, `{"messages":` + strings.Repeat("[", 1<<20) + strings.Repeat("]", 1<<20) + `}`, ir.Malformed},
		{chat, messages, formatMinimalRequest(chat, formatChatSchema(strings.Repeat(`{"items":`, 200)+"{}"+strings.Repeat("}", 200))), ir.OutputSchema},
	} {
		if _, err := prepareIn(test.to, testModels[test.to][0], newRequest(test.from, test.body)); getSkipReason(err) != test.expected {
			t.Errorf("%.200s to %s: %v, expected %q", test.body, test.to, err, test.expected)
		}
	}
}

func TestPrepare_NeverTranslatesEmbeddings(t *testing.T) {
	r := newRequest(protocol.Embeddings, `{"input":"cat", "model":null}`)
	for _, vendor := range []provider.Type{provider.Anthropic, provider.Gemini} {
		if _, err := translate.Prepare(r, translate.Destination{Type: vendor, Model: "e"}); getSkipReason(err) == "" {
			t.Errorf("%s: %v", vendor, err)
		}
	}
	translation, err := translate.Prepare(r, translate.Destination{Type: provider.AzureOpenAI, Model: "e"})
	if got := requireValid(t, "e", translation, err); got != `{"input":"cat", "model":"e"}` {
		t.Errorf("Azure gets %s", got)
	}
}

func TestPrepare_RejectsFineTunedModel(t *testing.T) {
	r := newRequest(chat, formatMinimalRequest(chat, ""))
	r.Model = "ft:gpt-4o:acme"
	if _, err := translate.Prepare(r, newDestination(messages, "claude-haiku-4-5")); getSkipReason(err) != "a fine-tuned model" {
		t.Error(err)
	}
}
