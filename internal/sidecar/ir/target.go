package ir

import (
	"github.com/llm-resilience/operator/internal/sidecar/models"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// TargetModel is the model that a request is written for.
type TargetModel struct {
	models.Capabilities
	Model  rawjson.Text
	Stream bool
	// Compatible is set for a server that follows OpenAI's API and is not OpenAI's or Azure's.
	Compatible bool
	// Foreign is set if another model wrote the history, so that its signatures and ids may not do.
	Foreign bool
	// Removed lists the paths of optional parameters that the target's errors named, separated by spaces.
	Removed string
	// RejectedBetas lists the prefixes of the Anthropic betas that they named, likewise.
	RejectedBetas string
}

// ClampSampling returns s without the values that the model rejects at effort e.
func (t TargetModel) ClampSampling(s Sampling, e models.Effort) Sampling {
	if t.Has(models.NoSampling) || t.Has(models.NoSamplingWithReasoning) && t.IsReasoning(e) {
		return Sampling{}
	}
	if t.Has(models.NoTopPWithTemperature) && s.Temperature != "" {
		s.TopP = ""
	}
	return s
}

// SamplingNames are an API's names for the fields of Sampling; empty for those that it lacks.
type SamplingNames struct {
	Temperature, TopP, TopK           string
	Seed                              string
	FrequencyPenalty, PresencePenalty string
}

func (n SamplingNames) visitValues(s *Sampling, visit func(name string, value *rawjson.Value)) {
	names := [...]string{n.Temperature, n.TopP, n.TopK, n.Seed, n.FrequencyPenalty, n.PresencePenalty}
	for i, value := range [...]*rawjson.Value{&s.Temperature, &s.TopP, &s.TopK, &s.Seed, &s.FrequencyPenalty, &s.PresencePenalty} {
		if names[i] != "" {
			visit(names[i], value)
		}
	}
}

// Read returns the sampling values among the members of object.
func (n SamplingNames) Read(v *Validator, object rawjson.Object) (s Sampling) {
	n.visitValues(&s, func(name string, value *rawjson.Value) { *value = v.ReadNumber(v.Enter(object, name)) })
	return s
}

// Write writes the values that the API has names for.
func (n SamplingNames) Write(w *Writer, s Sampling) {
	n.visitValues(&s, func(name string, value *rawjson.Value) { w.WriteMember(rawjson.Text(name), *value) })
}

// Clamp removes from object the sampling values that the model rejects at effort e.
func (n SamplingNames) Clamp(p *Patch, object rawjson.Object, t TargetModel, e models.Effort) {
	s := t.ClampSampling(n.Read(new(Validator), object), e)
	n.visitValues(&s, func(name string, value *rawjson.Value) { p.Update(object, name, *value) })
}
