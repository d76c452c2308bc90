package models

import (
	"slices"

	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// Effort is the requested reasoning effort. The zero value is the model's default.
type Effort uint8

// The efforts, in rising order.
const (
	EffortNone Effort = iota + 1
	EffortMinimal
	EffortLow
	EffortMedium
	EffortHigh
	EffortXHigh
	EffortMax
)

var (
	effortNames   = [...]rawjson.Text{"", "none", "minimal", "low", "medium", "high", "xhigh", "max"}
	effortBudgets = [...]int{0, 0, 1024, 2048, 8192, 16384, 24576, 32768}
)

// ParseEffort parses an effort's name. An unknown name gives the zero value.
func ParseEffort(name string) Effort {
	return Effort(max(0, slices.Index(effortNames[:], rawjson.Text(name))))
}

// Name is the name that the APIs share for e; empty for the zero value.
func (e Effort) Name() rawjson.Text { return effortNames[e] }

// Budget is e in tokens, for models that take a number.
func (e Effort) Budget() int { return effortBudgets[e] }

// ConvertBudget returns the effort that corresponds to a token budget.
func ConvertBudget(budget int) Effort {
	switch {
	case budget <= 0:
		return EffortNone
	case budget < EffortMedium.Budget()/2:
		return EffortLow
	case budget < EffortHigh.Budget():
		return EffortMedium
	default:
		return EffortHigh
	}
}

// Efforts is a set of efforts.
type Efforts uint8

// BasicEfforts are those that all reasoning models accept.
const BasicEfforts = lowToHigh

// Has reports whether e is in the set.
func (s Efforts) Has(e Effort) bool { return s&(1<<e) != 0 }

// FindNearest returns e, or else the first effort in the set on the way from e to High.
func (s Efforts) FindNearest(e Effort) Effort {
	for e != 0 && !s.Has(e) {
		switch {
		case e < EffortHigh && s>>e != 0:
			e++
		case e > EffortHigh:
			e--
		default:
			return 0
		}
	}
	return e
}
