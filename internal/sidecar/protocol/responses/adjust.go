package responses

import (
	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/models"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// Adjust changes what the target would reject in a request that is already in its API.
func (Codec) Adjust(p *ir.Patch, t ir.TargetModel) {
	top := p.Top
	if t.MaxOutput > 0 {
		t.MaxOutput = max(t.MaxOutput, minOutputTokens)
	}
	p.ClampLimit(top, "max_output_tokens", t.Capabilities)

	var effort models.Effort
	if t.Has(models.NoReasoning) {
		p.Update(top, "reasoning", "")
		for included := range top.Get("include").Elements() {
			if included == `"reasoning.encrypted_content"` {
				p.RemoveElement(included)
			}
		}
	} else {
		effort = p.ClampEffort(top.Get("reasoning").Object(), "effort", t.Capabilities)
	}
	samplingNames.Clamp(p, top, t, effort)

	if t.Foreign {
		adjustHistory(p, top.Get("input"))
	}
}

func adjustHistory(p *ir.Patch, input rawjson.Value) {
	// An item with an id is rejected without the reasoning that came before it.
	afterReasoning := false
	for value := range input.Elements() {
		item := value.Object()
		if getItemType(item) == "reasoning" {
			p.RemoveElement(value)
			afterReasoning = true
			continue
		}
		if afterReasoning {
			p.Remove(item, "id")
		}
		p.MakeIDPortable(item.Get("call_id"))
	}
}

// NeedsRewrite reports whether the target rejects the structure of a request.
func (Codec) NeedsRewrite(top rawjson.Object, t ir.TargetModel) bool {
	if !t.Has(models.FunctionsOnly | models.NoNamespaces | models.NoToolUpdates | models.NoForcedTools) {
		return false
	}
	for item := range top.Get("input").Elements() {
		if kind := item.Get("type"); t.Has(models.NoToolUpdates|models.FunctionsOnly) && (kind == `"additional_tools"` || kind == `"configuration_update"`) {
			return true
		}
	}
	for value := range top.Get("tools").Elements() {
		tool := value.Object()
		kind := tool.Get("type").Unescape()
		if t.Has(models.FunctionsOnly) && (kind == "custom" || findClientTool(tool) != nil) ||
			t.Has(models.FunctionsOnly|models.NoNamespaces) && (kind == "namespace" || kind == "tool_search") {
			return true
		}
	}
	return t.Has(models.NoForcedTools) && (top.Get("tool_choice") == `"required"` || top.Get("tool_choice").IsObject())
}
