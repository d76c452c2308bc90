package messages

import (
	"slices"
	"strings"

	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/models"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// Adjust changes what the target would reject in a request that is already in its API.
func (Codec) Adjust(p *ir.Patch, t ir.TargetModel) {
	top := p.Top
	limit := p.ClampLimit(top, "max_tokens", t.Capabilities)
	thinking := adjustThinking(top, limit, t.Capabilities)
	// A turn whose thinking was removed cannot continue with a budget.
	if t.Foreign && thinking.Get("type") == `"enabled"` && isInToolLoop(top.Get("messages")) {
		thinking = ""
	}
	p.Update(top, "thinking", thinking)
	effort := models.EffortNone
	if kind := thinking.Get("type"); kind != "" && kind != `"disabled"` {
		effort = models.EffortHigh
	} else if thinking != top.Get("thinking") && clearsOnlyThinking(top.Get("context_management")) {
		// Clearing thinking is rejected where there is none.
		p.Remove(top, "context_management")
	}
	samplingNames.Clamp(p, top, t, effort)

	config := top.Get("output_config").Object()
	if t.Has(models.OnlyBudget) && t.Efforts == 0 {
		p.Remove(config, "effort")
	} else if last := t.ClampEffort(readMessageEffort(top)); last == 0 || !t.Has(models.NoSystemMessages) {
		p.ClampEffort(config, "effort", t.Capabilities)
	} else {
		p.Set(top, "output_config", config.With("effort", last.Name().Value()).Value())
	}
	if t.Has(models.NoSystemMessages) {
		demoteSystemMessages(p)
	}
	if t.Has(models.NoForcedTools) {
		relaxToolChoice(p)
	}
	if t.Foreign {
		adjustHistory(p, t.Has(models.NoPrefill))
	}
}

// adjustThinking returns the request's thinking in a form that the model accepts.
func adjustThinking(top rawjson.Object, limit int, capabilities models.Capabilities) rawjson.Value {
	thinking := top.Get("thinking")
	kind, budget := thinking.Get("type").Unescape(), thinking.Get("budget_tokens").Int()
	if kind == "between_tools" && capabilities.MaxOutput > 0 && !capabilities.Has(models.ThinksBetweenTools) {
		kind, thinking = "disabled", disabled
	}
	switch {
	case capabilities.Has(models.NoReasoning), kind == "disabled" && capabilities.ClampEffort(models.EffortNone) != models.EffortNone:
		return ""
	case kind == "enabled" && capabilities.Has(models.NoBudget):
		return adaptive
	case kind == "enabled" && budget >= limit && limit < top.Get("max_tokens").Int():
		return formatBudget(max(limit/2, minBudget), limit)
	case kind == "adaptive" && capabilities.Has(models.OnlyBudget):
		choice := top.Get("tool_choice").Get("type")
		return formatThinking(readEffort(top), limit, choice == `"any"` || choice == `"tool"`, capabilities)
	default:
		return thinking
	}
}

// isInToolLoop reports whether the last assistant message has a tool call.
func isInToolLoop(messages rawjson.Value) bool {
	var content rawjson.Value
	for value := range messages.Elements() {
		if message := value.Object(); message.Get("role") == `"assistant"` {
			content = message.Get("content")
		}
	}
	return slices.ContainsFunc(slices.Collect(content.Elements()), func(block rawjson.Value) bool { return block.Get("type") == `"tool_use"` })
}

// ListRejectedBetas returns the prefixes of the betas whose features Adjust removes, and of those that errors named.
func ListRejectedBetas(t ir.TargetModel) []string {
	prefixes := strings.Fields(t.RejectedBetas)
	if t.Has(models.NoSystemMessages) {
		prefixes = append(prefixes, "mid-conversation-", "per-turn-control-")
	}
	if t.Has(models.NoReasoning) || t.Has(models.OnlyBudget) && t.Efforts == 0 {
		prefixes = append(prefixes, "effort-")
	}
	if strings.Contains(t.Rejected+t.Removed, "speed") {
		prefixes = append(prefixes, "fast-mode-")
	}
	return prefixes
}

// relaxToolChoice replaces a forced tool choice with an instruction after the last message.
func relaxToolChoice(p *ir.Patch) {
	choice, messages := p.Top.Get("tool_choice").Object(), p.Top.Get("messages")
	if kind := choice.Get("type"); (kind == `"any"` || kind == `"tool"`) && messages.IsArray() && messages.IsNonEmpty() {
		p.Replace(kind, `"auto"`)
		p.Remove(choice, "name")
		p.AppendElement(messages, `{"role":"user","content":`+ir.FormatToolInstruction(choice.Get("name").Text()).Value()+`}`)
	}
}

func adjustHistory(p *ir.Patch, noPrefill bool) {
	var lastRole rawjson.Value
	p.Field = "messages"
	for value := range p.Top.Get("messages").Elements() {
		message := value.Object()
		lastRole = message.Get("role")
		content := message.Get("content")
		onlyThinking := content.IsArray() && content.IsNonEmpty()
		for value := range content.Elements() {
			block := value.Object()
			if kind := block.Get("type"); kind == `"thinking"` || kind == `"redacted_thinking"` {
				p.RemoveElement(value)
				continue
			}
			onlyThinking = false
			for _, name := range [...]string{"id", "tool_use_id"} {
				p.MakeIDPortable(block.Get(name))
			}
		}
		if onlyThinking {
			p.RemoveElement(value)
		}
	}
	p.Require(!noPrefill || lastRole != `"assistant"`, ir.Prefill)
}
