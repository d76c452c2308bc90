package fleet

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/llm-resilience/operator/internal/plugin/terminal"
	"github.com/llm-resilience/operator/internal/sidecar/classify"
	"github.com/llm-resilience/operator/internal/sidecar/config"
)

// Calls counts what callers got.
type Calls struct {
	Success   int `json:"success"`
	Degraded  int `json:"degraded"`
	Failed    int `json:"failed"`
	Cancelled int `json:"cancelled"`
}

// SumCalls sums requests by their outcome.
func (c Counts) SumCalls() Calls {
	by := SumBy(c, "requests_total", func(s Series) string { return s.Outcome })
	return Calls{Success: by["success"], Degraded: by["degraded"], Failed: by["failed"], Cancelled: by["cancelled"]}
}

// Total counts them all.
func (c Calls) Total() int { return c.Success + c.Degraded + c.Failed + c.Cancelled }

func (c Calls) String() string {
	text := fmt.Sprintf("%d success, %d degraded, %d failed", c.Success, c.Degraded, c.Failed)
	if c.Cancelled > 0 {
		text += fmt.Sprintf(", %d cancelled", c.Cancelled)
	}
	return text
}

// Responses counts the calls of a chain that one target or last resort served.
type Responses struct {
	Chain  string `json:"chain"`
	Target string `json:"target"`
	Calls  int    `json:"calls"`
}

// IsLastResort reports whether the responses were cached or static.
func (a Responses) IsLastResort() bool {
	return a.Target == config.CacheName || a.Target == config.StaticName
}

// SumResponses counts the responses by chain and target, sorted by chain and then by descending count.
func (c Counts) SumResponses() []Responses {
	all := []Responses{}
	for responses, n := range SumBy(c, "served_total", func(s Series) Responses { return Responses{Chain: s.Chain, Target: s.Target()} }) {
		responses.Calls = n
		all = append(all, responses)
	}
	slices.SortFunc(all, func(a, b Responses) int {
		return cmp.Or(cmp.Compare(a.Chain, b.Chain), cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Target, b.Target))
	})
	return all
}

// Errors counts the real errors of one class at one target.
type Errors struct {
	Target string         `json:"target"`
	Class  classify.Class `json:"class"`
	Kind   string         `json:"kind"`
	Count  int            `json:"count"`
}

// SumErrors lists the errors of providers, the most frequent first.
func (c Counts) SumErrors() []Errors {
	all := []Errors{}
	for errors, n := range SumBy(c, "errors_total", func(s Series) Errors { return Errors{Target: s.Target(), Class: classify.Class(s.Class)} }) {
		errors.Kind, errors.Count = errors.Class.Kind(), n
		all = append(all, errors)
	}
	slices.SortFunc(all, func(a, b Errors) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Target, b.Target), cmp.Compare(a.Class, b.Class))
	})
	return all
}

// RenderResponses writes a table of the responses by chain and target.
func RenderResponses(w *terminal.Writer, all []Responses) {
	perChain := map[string]int{}
	for _, responses := range all {
		perChain[responses.Chain] += responses.Calls
	}
	var rows []terminal.Row
	for _, responses := range all {
		style := terminal.Plain
		if responses.IsLastResort() {
			style = terminal.Warning
		}
		rows = append(rows, terminal.NewRow(style, responses.Chain, responses.Target, responses.Calls,
			terminal.FormatPercent(responses.Calls, perChain[responses.Chain])))
	}
	w.WriteTable([]string{"CHAIN", "SERVED BY", "CALLS", "SHARE"}, rows)
}

// RenderErrors writes a table of errors, highlighting those that need someone to act.
func RenderErrors(w *terminal.Writer, all []Errors) {
	var rows []terminal.Row
	for _, errors := range all {
		style := terminal.Plain
		if errors.Class.IsTargetFault() && !errors.Class.IsTransient() {
			style = terminal.Bad
		}
		rows = append(rows, terminal.NewRow(style, errors.Target, errors.Class, errors.Kind, errors.Count))
	}
	w.WriteTable([]string{"TARGET", "CLASS", "KIND", "ERRORS"}, rows)
}
