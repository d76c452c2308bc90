package translate_test

import (
	"strings"
	"testing"

	"github.com/llm-resilience/operator/internal/provider"
	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/translate"
)

const signedHistory = `{"model":"m","max_tokens":9,"messages":[{"role":"user","content":"Hi"},{"role":"assistant","content":[` +
	`{"type":"thinking","thinking":"","signature":"c2ln"},{"type":"text","text":"Yes"}]},{"role":"user","content":"And?"}]}`

// Each body marks what goes with «» and what comes with ‹›; every other byte must stay.
func TestPrepare_PatchesSameAPIInPlace(t *testing.T) {
	const hi = `"messages":[{"role":"user","content":"\u0048i"}]`
	for _, test := range []struct {
		name  string
		api   protocol.API
		model string
		body  string
	}{
		{"only the model", chat, "gpt-4o", " {\n" + hi + ` , "temperature" : 1.0e0,"model" : «"m"»‹"gpt-4o"› }` + "\n"},
		{"a missing model", chat, "gpt-4o", `{‹"model":"gpt-4o",›` + hi + `}`},
		{"a limit's name and size", chat, "o3", `{"model":"o3",` + hi + `,«"max_tokens":200000»‹"max_completion_tokens":100000›}`},
		{"rejected sampling", chat, "gpt-5", `{«"seed":1,»"model":"gpt-5",` + hi + `«,"top_p":0.5,"temperature":0»}`},
		{"rejected effort", chat, "gpt-4o", `{"model":"gpt-4o",«"reasoning_effort":"low",»` + hi + `}`},
		{"tools with reasoning", chat, "gpt-5.6-sol", `{‹"reasoning_effort":"none",›"model":"gpt-5.6-sol",` + hi + `,` + chatTool + `}`},
		{"another server's reasoning", chat, "gpt-4o", `{"model":"gpt-4o","messages":[{"role":"assistant","content":"a"«,"reasoning_content":"b"»}]}`},
		{"reasoning items and their ids", responses, "gpt-5", `{"model":"gpt-5","input":[{"role":"user","content":"Hi"},` +
			`«{"type":"reasoning","id":"rs_1","summary":[]},»{«"id":"fc_1",»"type":"function_call","call_id":"a","name":"f","arguments":"{}"},` +
			`{"type":"function_call_output","call_id":"a","output":""}]}`},
		{"no reasoning at all", responses, "gpt-4o", `{"model":"gpt-4o","input":"Hi",«"reasoning":{"effort":"low"},»"include":[«"reasoning.encrypted_content"»]}`},
		{"signed thinking", messages, "claude-haiku-4-5", `{"model":"claude-haiku-4-5","max_tokens":9,"messages":[{"role":"user","content":"Hi"},` +
			`«{"role":"assistant","content":[{"type":"redacted_thinking","data":"x"}]},»` +
			`{"role":"assistant","content":[«{"type":"thinking","thinking":"","signature":"c2ln"},»{"type":"text","text":"Yes"}]},{"role":"user","content":"And?"}]}`},
		{"a budget for a model without", messages, "claude-opus-4-7",
			`{"model":"claude-opus-4-7","max_tokens":4000,` + hi + `,"thinking":{"type":«"enabled","budget_tokens":2000»‹"adaptive"›}«,"top_k":1»}`},
		{"a budget above the new limit", messages, "claude-haiku-4-5",
			`{"model":"claude-haiku-4-5","max_tokens":«128000»‹64000›,` + hi + `,"thinking":{"type":"enabled","budget_tokens":«100000»‹32000›}}`},
		{"adaptive for a model without", messages, "claude-haiku-4-5", `{"model":"claude-haiku-4-5","max_tokens":9000,` + hi +
			`,"thinking":{"type":«"adaptive"»‹"enabled","budget_tokens":2048›},"output_config":{«"effort":"low"»}}`},
		{"signatures and levels", gemini, "gemini-2.5-flash", `{"contents":[{"role":"model","parts":[{"text":"a"«,"thought_signature":"c2ln"»},` +
			`{"functionCall":{"name":"f"},"thoughtSignature":«"c2ln"»‹"skip_thought_signature_validator"›}]},` +
			`{"role":"user","parts":[{"functionResponse":{"name":"f","response":{}}}]}],` +
			`"generationConfig":{"thinkingConfig":{«"thinkingLevel":"LOW"»‹"thinkingBudget":2048›}}}`},
		{"a missing signature", gemini, "gemini-3-flash", `{"contents":[{"role":"model","parts":[` +
			`{‹"thoughtSignature":"skip_thought_signature_validator",›"functionCall":{"name":"f"}}]},` +
			`{"role":"user","parts":[{"functionResponse":{"name":"f","response":{}}}]}]}`},
	} {
		t.Run(test.name, func(t *testing.T) {
			before, after := removeSpan(test.body, "‹", "›"), removeSpan(test.body, "«", "»")
			translation, err := prepareIn(test.api, test.model, newRequest(test.api, before))
			if got := requireValid(t, test.model, translation, err); got != after {
				t.Errorf("got  %s\nexpected %s", got, after)
			}
		})
	}
}

// removeSpan removes what is between two marks, and all other marks.
func removeSpan(text, from, to string) string {
	for strings.Contains(text, from) {
		before, rest, _ := strings.Cut(text, from)
		_, after, _ := strings.Cut(rest, to)
		text = before + after
	}
	return strings.NewReplacer("«", "", "»", "", "‹", "", "›", "").Replace(text)
}

func TestPrepare_RequiresPrefillSupport(t *testing.T) {
	r := newRequest(messages, `{"max_tokens":9,"messages":[{"role":"user","content":"Hi"},{"role":"assistant","content":"So"}]}`)
	translation, err := prepareIn(messages, "claude-haiku-4-5", r)
	requireValid(t, "claude-haiku-4-5", translation, err)
	if _, err := prepareIn(messages, "claude-opus-4-6", r); getSkipReason(err) != ir.Prefill {
		t.Error(err)
	}
}

func TestPrepare_KeepsSignaturesForFirstTarget(t *testing.T) {
	translation, err := translate.Prepare(newRequest(messages, signedHistory), translate.Destination{Type: provider.OpenAI, IsOriginalProvider: true, IsFirst: true, Model: "claude-haiku-4-5"})
	if !strings.Contains(requireValid(t, "claude-haiku-4-5", translation, err), "c2ln") {
		t.Fatal("the signature is gone")
	}
	if !translation.Repair("", "messages.1.content.0: Invalid `signature` in `thinking` block") || strings.Contains(joinBody(translation), "c2ln") {
		t.Errorf("the signature stays: %s", joinBody(translation))
	}
}

func TestRepair_ChangesOnlyHistoryForOriginalModel(t *testing.T) {
	body := strings.Replace(signedHistory, "{", `{"temperature":0,`, 1)
	translation, err := translate.Prepare(newRequest(messages, body), translate.Destination{Type: provider.OpenAI, IsOriginalProvider: true, IsOriginalModel: true})
	if err != nil || translation.Repair("", "`temperature` is deprecated for this model.") {
		t.Fatal("a parameter of the caller's was dropped: ", err)
	}
	if !translation.Repair("", "Invalid `signature` in `thinking` block") {
		t.Error("the signature stays")
	}
}

func TestRepair_RemovesRejectedParameter(t *testing.T) {
	const asks = `"max_tokens":50000,"temperature":0.5,"thinking":{"type":"adaptive"},"stop_sequences":["END"],` + messagesTool
	for _, test := range []struct {
		to             protocol.API
		param, message string
		expected       paths
	}{
		{chat, "temperature", "Unsupported value: 'temperature' does not support 0.5 with this model.", paths{"temperature": "", "reasoning_effort": `"high"`}},
		{chat, "", "Unrecognized request argument supplied: max_completion_tokens", paths{"max_tokens": "50000", "max_completion_tokens": ""}},
		{chat, "max_tokens", "max_tokens is too large: 50000. This model supports at most 16384 completion tokens, whereas you provided 50000.",
			paths{"max_completion_tokens": "16384"}},
		{chat, "", "`max_tokens` must be less than or equal to `8192`", paths{"max_completion_tokens": "8192"}},
		{gemini, "", "Unable to submit request because it has a maxOutputTokens value of 50000 but the supported range is from 1 (inclusive) to 8193 (exclusive).",
			paths{"generationConfig.maxOutputTokens": "8192"}},
		{messages, "", "max_tokens: 50000 > 32000, which is the maximum allowed number of output tokens", paths{"max_tokens": "32000"}},
		{chat, "reasoning_effort", "Function tools with reasoning_effort are not supported for this model in /v1/chat/completions.", paths{"reasoning_effort": `"none"`}},
		{responses, "reasoning.effort", "Unsupported parameter: 'reasoning.effort' is not supported with this model.", paths{"reasoning": "", "temperature": "0.5"}},
		{messages, "", "adaptive thinking is not supported on this model", paths{"thinking.type": `"enabled"`}},
		{gemini, "", "Thinking level is not supported for this model.", paths{"generationConfig.thinkingConfig": `{"thinkingBudget":16384}`}},
		{chat, "stop", "Unsupported parameter: 'stop' is not supported with this model.", paths{"stop": ""}},
		{chat, "messages", "Invalid image.", nil},
		{chat, "", "Invalid schema for function 'f': 'temperature_unit' is not valid.", nil},
	} {
		t.Run(test.message, func(t *testing.T) {
			translation, err := prepareIn(test.to, "unheard-of", newRequest(messages, strings.Replace(formatMinimalRequest(messages, asks), `"max_tokens":100,`, "", 1)))
			if err != nil {
				t.Fatal(err)
			}
			if repaired := translation.Repair(test.param, test.message); repaired != (test.expected != nil) {
				t.Fatalf("repaired is %t: %s", repaired, joinBody(translation))
			}
			test.expected.check(t, joinBody(translation))
			for repeats := 0; translation.Repair(test.param, test.message); repeats++ {
				if repeats == 2 {
					t.Fatal("the same error is repaired without end")
				}
			}
		})
	}
}

func TestRepair_RenamesOutputLimit(t *testing.T) {
	translation, err := prepareIn(chat, "deployment", newRequest(chat, formatMinimalRequest(chat, `"max_tokens":9`)))
	if err != nil || !translation.Repair("max_tokens", "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.") {
		t.Fatal("not repaired: ", err)
	}
	paths{"max_tokens": "", "max_completion_tokens": "9"}.check(t, joinBody(translation))
}

func TestRepair_RemovesNestedParameter(t *testing.T) {
	const name = "internal_chat_message_metadata_passthrough"
	translation, err := prepareIn(responses, "deployment", newRequest(responses, `{"input":[{"role":"user","content":"Hi","`+name+`":{"turn_id":"1"}}]}`))
	if err != nil || !translation.Repair("input[0]."+name, "Unknown parameter: 'input[0]."+name+"'.") {
		t.Fatal("not repaired: ", err)
	}
	paths{"input": `[{"role":"user","content":"Hi"}]`}.check(t, joinBody(translation))
}
