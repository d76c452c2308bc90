package gemini

import (
	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/models"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// Adjust changes what the target would reject in a request that is already in its API.
func (Codec) Adjust(p *ir.Patch, t ir.TargetModel) {
	config := toCamelCase(toCamelCase(p.Top).Get("generationConfig").Object())
	p.ClampLimit(config, "maxOutputTokens", t.Capabilities)
	samplingNames.Clamp(p, config, t, 0)

	thinking := toCamelCase(config.Get("thinkingConfig").Object())
	requested := readEffort(thinking)
	if clamped := t.ClampEffort(requested); t.Has(models.NoReasoning) || clamped != requested || t.Has(models.OnlyBudget) && thinking.Get("thinkingLevel") != "" {
		p.Update(config, "thinkingConfig", formatThinking(clamped, t.Capabilities))
	}
	if t.Foreign {
		for content := range p.Top.Get("contents").OneOrMany() {
			adjustSignatures(p, content.Get("parts"), !t.Has(models.NoReasoning) && !t.Has(models.OnlyBudget))
		}
	}
}

// adjustSignatures takes another model's signatures out of a message. A model that requires one looks
// for it on the message's first call.
func adjustSignatures(p *ir.Patch, parts rawjson.Value, isRequired bool) {
	for value := range parts.OneOrMany() {
		part := toCamelCase(value.Object())
		signed := part.Get("thoughtSignature") != ""
		switch {
		case part.Get("functionCall") != "":
			if signed || isRequired {
				p.Set(part, "thoughtSignature", skipSignature)
			}
			isRequired = false
		case signed && len(part) == 1:
			p.Replace(value, `{"text":""}`)
		case signed:
			p.Remove(part, "thoughtSignature")
		}
	}
}

// NeedsRewrite reports false: all Gemini models accept the same structure.
func (Codec) NeedsRewrite(rawjson.Object, ir.TargetModel) bool { return false }
