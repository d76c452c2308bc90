package status

import (
	"cmp"
	"slices"

	"github.com/llm-resilience/operator/internal/sidecar/config"
)

// MaxFallbackCauses bounds the causes of one sidecar's report.
const MaxFallbackCauses = 16

// Fallback counts the recent calls that were checked against their chain's fallbacks, under the config in effect.
type Fallback struct {
	CheckedCalls int `json:"checkedCalls"`
	// BlockedCalls counts those that no fallback supports.
	BlockedCalls int `json:"blockedCalls"`
	// Causes is sorted by BlockedCalls and then by Calls, descending.
	Causes []CauseCount `json:"causes,omitempty"`
}

// CauseKind groups the causes that have the same fix.
type CauseKind string

// The kinds.
const (
	CauseHostedTool  CauseKind = "HostedTool"
	CauseCompaction  CauseKind = "Compaction"
	CauseStoredState CauseKind = "StoredState"
	// CauseUnsupported is any other skip for what the request contains.
	CauseUnsupported CauseKind = "Unsupported"
	// CauseRejected is an error of the target's that no repair fixed.
	CauseRejected CauseKind = "Rejected"
	// CauseUnavailable is a provider whose key or CA bundle is missing or invalid.
	CauseUnavailable CauseKind = "Unavailable"
)

// Cause is why one fallback does not support a call.
type Cause struct {
	Chain    string    `json:"chain"`
	Provider string    `json:"provider"`
	Model    string    `json:"model"`
	Kind     CauseKind `json:"kind"`
	// Reason is a predicate whose subject is the target, such as "cannot carry a tool that the provider runs".
	Reason string `json:"reason"`
	// Field is the path of the request's member, if known. It never contains a value.
	Field string `json:"field,omitempty"`
}

// CauseCount counts the checked calls that have a cause.
type CauseCount struct {
	Cause

	Calls int `json:"calls"`
	// BlockedCalls counts those that no other fallback supports either.
	BlockedCalls int `json:"blockedCalls"`
}

// SumFallbacks adds up counts, and merges equal causes.
func SumFallbacks(parts []Fallback) (sum Fallback) {
	indexes := map[Cause]int{}
	for _, part := range parts {
		sum.CheckedCalls += part.CheckedCalls
		sum.BlockedCalls += part.BlockedCalls
		for _, count := range part.Causes {
			index, found := indexes[count.Cause]
			if !found {
				index, indexes[count.Cause] = len(sum.Causes), len(sum.Causes)
				sum.Causes = append(sum.Causes, CauseCount{Cause: count.Cause})
			}
			sum.Causes[index].Calls += count.Calls
			sum.Causes[index].BlockedCalls += count.BlockedCalls
		}
	}
	slices.SortFunc(sum.Causes, func(a, b CauseCount) int {
		if order := cmp.Or(b.BlockedCalls-a.BlockedCalls, b.Calls-a.Calls); order != 0 {
			return order
		}
		return cmp.Compare(a.Describe(), b.Describe())
	})
	return sum
}

// ComputeBlockedPercent returns BlockedCalls as a percentage of CheckedCalls, rounded down.
func (f Fallback) ComputeBlockedPercent() int { return 100 * f.BlockedCalls / max(f.CheckedCalls, 1) }

var fixes = map[CauseKind]string{
	CauseHostedTool: "set mayDrop: [HostedTools] on that target",
	CauseCompaction: "make the app compact its history to plain text, as Codex does with a custom model_provider",
	CauseStoredState: "make the app send its whole history and its files inline, with store: false " +
		"and no previous_response_id",
	CauseRejected:    "list the field under remove on that target, or use a model that accepts the request",
	CauseUnavailable: "fix that provider's key or CA bundle",
}

// Describe names the target, the reason and the field, and gives the fix.
func (c Cause) Describe() string {
	text := config.FormatTarget(c.Provider, c.Model) + " in chain " + c.Chain + " " + c.Reason
	if c.Field != "" {
		text += " (" + c.Field + ")"
	}
	return text + "; " + cmp.Or(fixes[c.Kind], "stop sending that field, or add a target that supports it")
}
