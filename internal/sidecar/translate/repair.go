package translate

import (
	"cmp"
	"hash/fnv"

	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/models"
)

// Learned is what a target's errors have shown of it, beyond the table in package models. It is immutable.
type Learned struct{ target ir.TargetModel }

func (l *Learned) applyTo(target *ir.TargetModel) {
	learned := l.target
	// MaxOutput is set only if an error stated it. Otherwise the table's or the policy's applies.
	if limit := target.MaxOutput; learned.MaxOutput == 0 || limit > 0 && limit < learned.MaxOutput {
		learned.MaxOutput = limit
	}
	target.Capabilities, target.Removed, target.RejectedBetas = learned.Capabilities, learned.Removed, learned.RejectedBetas
}

// Repair applies the first of repairRules that matches a target's error and changes the request, and reports
// whether there was one. It never drops content.
func (t *Translation) Repair(param, message string) bool {
	if codecs[t.API] == nil {
		return false
	}
	r := newRejection(param, message, t)
	for _, rule := range repairRules {
		// The caller chose the parameters for its own model, but a fallback may have written the history.
		if t.destination.IsOriginalModel && !rule.isHistory || !rule.matches(r) {
			continue
		}
		repaired := *t
		if rule.applyTo(&repaired.Target, r); repaired.Target == t.Target || repaired.build() != nil || !repaired.differsFrom(t, rule) {
			continue
		}
		if !t.destination.IsOriginalModel && rule.isLasting(r) {
			repaired.Learned = t.copyLearned()
			rule.applyTo(&repaired.Learned.target, r)
		}
		*t = repaired
		return true
	}
	return false
}

func (t *Translation) differsFrom(previous *Translation, rule repairRule) bool {
	return rule.changesHeaders || t.API != previous.API || hashPieces(t.Body) != hashPieces(previous.Body)
}

func (t *Translation) copyLearned() *Learned {
	if learned := cmp.Or(t.Learned, t.destination.Learned); learned != nil {
		return new(*learned)
	}
	capabilities := models.GetCapabilities(t.destination.Model)
	capabilities.MaxOutput = 0
	return &Learned{ir.TargetModel{Capabilities: capabilities}}
}

// NamesResponseHistory reports whether an error is about a part of the history that a model wrote.
func NamesResponseHistory(param, message string) bool {
	r := newRejection(param, message, nil)
	return r.containsAny("tool call", "tool_call", "tool_use", "function call", "function_call", "call_id", "signature", "assistant message",
		"reasoning_content", "reasoning item", "'reasoning' item", "thinking block", "`thinking` block")
}

// hashPieces compares bodies without joining them.
func hashPieces(pieces [][]byte) uint64 {
	hash := fnv.New64a()
	for _, piece := range pieces {
		_, _ = hash.Write(piece)
	}
	return hash.Sum64()
}
