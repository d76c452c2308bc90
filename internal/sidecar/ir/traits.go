package ir

import (
	"slices"
	"strings"

	"github.com/llm-resilience/operator/internal/sidecar/protocol"
)

// Traits are the provider dependencies of a request.
type Traits struct {
	// Validator rejects the request on behalf of every other provider.
	Validator
	protocol.Traits
	// HasHostedTools is set by a tool that the provider runs, or a call of one. HasHostedState is set if such
	// a tool uses what one account stores.
	HasHostedTools, HasHostedState bool
}

// MarkStateful records, if found, that the request refers to something that the provider contains.
func (t *Traits) MarkStateful(found bool, reason string) {
	t.Require(!found, reason)
	t.Stateful = t.Stateful || found
}

// MarkSideEffects records, if found, that the request has side effects at the provider.
func (t *Traits) MarkSideEffects(found bool, reason string) {
	t.Require(!found, reason)
	t.SideEffects = t.SideEffects || found
}

// MarkHostedTool records a tool that the provider runs. It has side effects unless it is known to be read-only.
func (t *Traits) MarkHostedTool(toolType string, isStateful bool) {
	isReadOnly := isComputerUse(toolType) || slices.ContainsFunc([]string{
		"search", "Search", "retrieval", "web_fetch", "urlContext", "googleMaps", "advisor", "clock", "video_read", "wait_2",
	}, func(word string) bool { return strings.Contains(toolType, word) })
	t.UsesTools, t.HasHostedTools = true, true
	t.SideEffects, t.Stateful, t.HasHostedState = t.SideEffects || !isReadOnly, t.Stateful || isStateful, t.HasHostedState || isStateful
}
