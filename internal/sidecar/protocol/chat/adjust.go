package chat

import (
	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/models"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// Adjust changes what the target would reject in a request that is already in its API.
func (Codec) Adjust(p *ir.Patch, t ir.TargetModel) {
	top := p.Top
	t = limitEfforts(t)
	p.ClampLimit(top, models.MaxTokens, t.Capabilities)
	p.ClampLimit(top, models.MaxCompletionTokens, t.Capabilities)
	if name := findLimitName(top); t.LimitName != "" && t.ClampLimit(top.Get(name).Int()) > 0 {
		adjustLimitName(p, name, t.LimitName)
	}

	effort := t.ClampEffort(models.ParseEffort(top.Get("reasoning_effort").Unescape()))
	if t.Has(models.NoToolsWithReasoning) && top.Get("tools").IsNonEmpty() && t.IsReasoning(effort) {
		effort = models.EffortNone
		p.Set(top, "reasoning_effort", effort.Name().Value())
	} else {
		p.ClampEffort(top, "reasoning_effort", t.Capabilities)
	}
	samplingNames.Clamp(p, top, t, effort)

	// A compatible server ignores the members that it lacks, so the caller would get text alone.
	p.Require(!t.Compatible || !t.Foreign || !p.Enter(top, "audio").IsNonEmpty(), ir.MediaOutput)
	p.Require(!t.Foreign || t.Compatible || !t.Has(models.NoStops) || !p.Enter(top, "stop").IsNonEmpty(), "stop strings")
	if t.Foreign || t.Has(HistoryRules) {
		for message := range top.Get("messages").Elements() {
			adjustMessage(p, message.Object(), t)
		}
	}
}

// HistoryRules are the rules that only Adjust applies.
const HistoryRules = models.NeedsReasoningContent | models.NeedsShortIDs | models.NeedsSignatures

// limitEfforts removes the effort max from OpenAI's models, which accept it only on Responses.
func limitEfforts(t ir.TargetModel) ir.TargetModel {
	if t.Has(models.NoToolsWithReasoning) {
		t.Efforts &^= 1 << models.EffortMax
	}
	return t
}

// NeedsRewrite reports whether the target rejects the structure of a request.
func (Codec) NeedsRewrite(top rawjson.Object, t ir.TargetModel) bool {
	if t.Has(models.NoSystemMessages | models.NoSystemRole | models.AlternatingRoles) {
		return true
	}
	hasOtherTools := top.Get("functions").IsNonEmpty()
	for tool := range top.Get("tools").Elements() {
		hasOtherTools = hasOtherTools || !isFunction(tool.Object())
	}
	// A compatible server may ignore the tools that it does not know.
	return hasOtherTools && (t.Has(models.FunctionsOnly) || t.Compatible && t.Foreign) ||
		t.Has(models.NoForcedTools) && (top.Get("tool_choice") == `"required"` || top.Get("tool_choice").IsObject())
}

// adjustLimitName renames the limit from given to expected, and removes the other name.
func adjustLimitName(p *ir.Patch, given, expected string) {
	other := models.MaxTokens
	if given == other {
		other = models.MaxCompletionTokens
	}
	p.Remove(p.Top, other)
	if given != expected {
		p.Rename(p.Top, given, expected)
	}
}

const skipSignature = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

func adjustMessage(p *ir.Patch, message rawjson.Object, t ir.TargetModel) {
	adjustID := func(id rawjson.Value) {
		if t.Has(models.NeedsShortIDs) && id.IsString() {
			p.Replace(id, ir.MakeShortID(id.Text()).Value())
		} else if t.Foreign {
			p.MakeIDPortable(id)
		}
	}
	// A compatible server may have written these members itself, so they stay until it rejects them.
	isVendor := t.Foreign && !t.Compatible
	if t.Foreign {
		p.Remove(message, "reasoning_details", "thinking_blocks")
	}
	if isVendor {
		p.Remove(message, "reasoning", "extra_content")
	}
	if t.Has(models.NeedsReasoningContent) {
		if message.Get("role") == `"assistant"` && message.Get("reasoning_content") == "" {
			p.Set(message, "reasoning_content", `""`)
		}
	} else if isVendor {
		p.Remove(message, "reasoning_content")
	}
	adjustID(message.Get("tool_call_id"))
	for value := range message.Get("tool_calls").Elements() {
		call := value.Object()
		adjustID(call.Get("id"))
		if t.Has(models.NeedsSignatures) {
			if t.Has(models.RejectsSignatures) || call.Get("extra_content").Get("google").Get("thought_signature") == "" {
				p.Set(call, "extra_content", skipSignature)
			}
		} else if isVendor {
			p.Remove(call, "extra_content")
		}
	}
}
