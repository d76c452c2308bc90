package telemetry

import (
	"sync"

	"github.com/llm-resilience/operator/internal/sidecar/call"
	"github.com/llm-resilience/operator/internal/sidecar/config"
)

const (
	// MaxModels bounds the values of the model label that callers choose.
	MaxModels = 64
	// OtherModel is the label of all other models.
	OtherModel = "other"
)

// ModelLabels keeps the model label bounded: the first names seen keep their own value.
type ModelLabels struct {
	mu          sync.Mutex
	known       map[string]bool
	callerCount int
}

// AddConfigured gives the models that a policy names their own value, however many others callers have named.
func (m *ModelLabels) AddConfigured(cfg *config.Config) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, chain := range cfg.Chains {
		for _, target := range chain.Targets {
			m.add(call.SanitizeLabel(target.Model))
		}
	}
}

// GetLabel returns the label value for a model.
func (m *ModelLabels) GetLabel(model string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if model == "" || m.known[model] {
		return model
	}
	if m.callerCount == MaxModels {
		return OtherModel
	}
	m.callerCount++
	m.add(model)
	return model
}

func (m *ModelLabels) add(model string) {
	if m.known == nil {
		m.known = map[string]bool{}
	}
	m.known[model] = true
}
