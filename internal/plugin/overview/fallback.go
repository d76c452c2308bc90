package overview

import (
	"github.com/llm-resilience/operator/internal/plugin/fleet"
	"github.com/llm-resilience/operator/internal/plugin/terminal"
	"github.com/llm-resilience/operator/internal/sidecar/status"
)

// maxRenderedCauses bounds the text report. The JSON has every cause.
const maxRenderedCauses = 5

// sumFallbacks counts the same pods as the controller does: those that enforce revision.
func sumFallbacks(sidecars []fleet.Sidecar, revision string) status.Fallback {
	var parts []status.Fallback
	for _, sidecar := range sidecars {
		if sidecar.Status.Fallback != nil && sidecar.Status.Revision == revision {
			parts = append(parts, *sidecar.Status.Fallback)
		}
	}
	return status.SumFallbacks(parts)
}

func (r Report) renderFallback(w *terminal.Writer) {
	checkedCalls := r.Fallback.CheckedCalls
	if checkedCalls == 0 {
		w.WriteLine(terminal.Plain, "  No recent call was checked against a fallback.")
		return
	}
	readyCalls := checkedCalls - r.Fallback.BlockedCalls
	w.WriteLine(terminal.Plain, "  %d of %s could (%s).", readyCalls, terminal.FormatCount(checkedCalls, "checked call"), terminal.FormatPercent(readyCalls, checkedCalls))
	for _, cause := range r.Fallback.Causes[:min(len(r.Fallback.Causes), maxRenderedCauses)] {
		w.WriteField(terminal.Warning, terminal.FormatPercent(cause.Calls, checkedCalls), "%s", cause.Describe())
	}
}
