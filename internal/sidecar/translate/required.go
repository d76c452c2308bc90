package translate

import (
	"slices"
	"strings"

	"github.com/llm-resilience/operator/internal/sidecar/ir"
)

// RequiredCall is the tool call that tool_choice requires. Some servers ignore that, so a fallback's response is checked.
type RequiredCall struct {
	IsSet bool
	// names are those that the target was given; empty for any tool.
	names []string
}

func newRequiredCall(choice ir.ToolChoice) RequiredCall {
	required := RequiredCall{IsSet: choice.Mode == ir.ChoiceRequired}
	for _, name := range choice.AllowedNames {
		// A tool that the provider defines is chosen by its type, and has no name to compare.
		if name == "" {
			return RequiredCall{IsSet: required.IsSet}
		}
		required.names = append(required.names, strings.Clone(name.Unescape()))
	}
	return required
}

// Accepts reports whether a call of the named tool satisfies the requirement.
func (r RequiredCall) Accepts(name string) bool {
	return len(r.names) == 0 || slices.Contains(r.names, name)
}
