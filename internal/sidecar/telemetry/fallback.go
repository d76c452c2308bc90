package telemetry

import (
	"sync"

	"github.com/llm-resilience/operator/internal/sidecar/readiness"
)

const (
	// MaxFields bounds the values of the field label, since a caller chooses the names of unknown members.
	MaxFields  = 32
	otherField = "other"

	resultReady, resultBlocked = "ready", "blocked"
)

// RecordFallbackCheck counts whether a call could fall back, and each fallback that does not support it.
func (r *Recorder) RecordFallbackCheck(result readiness.Result) {
	source, label := "call", resultReady
	if result.IsSample {
		source = "sample"
	}
	if result.IsBlocked {
		label = resultBlocked
	}
	r.fallbackChecks.WithLabelValues(result.Chain, source, label).Inc()
	for _, cause := range result.Causes {
		r.fallbackSkips.WithLabelValues(result.Chain, source, cause.Provider, r.Models.GetLabel(cause.Model), string(cause.Kind), r.fields.getLabel(cause.Field)).Inc()
	}
}

// fieldLabels gives the first MaxFields fields their own label value.
type fieldLabels struct {
	mu    sync.Mutex
	known map[string]bool
}

func (f *fieldLabels) getLabel(field string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.known[field] && len(f.known) == MaxFields {
		return otherField
	}
	f.known[field] = true
	return field
}
