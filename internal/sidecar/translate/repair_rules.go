package translate

import (
	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/models"
)

// repairRule turns an error into a restriction of its target. It matches if the error contains one of phrases and
// one of also; an empty list is no condition.
type repairRule struct {
	phrases, also []string
	// set and clear change the target's rules, and apply makes any other change.
	set, clear models.Rules
	apply      func(*ir.TargetModel, rejection)

	// isHistory marks a rule that changes only what a model wrote.
	isHistory      bool
	changesHeaders bool
	scope          scope
}

// scope is the requests for which a repair is remembered.
type scope uint8

const (
	everyRequest scope = iota
	// ifUnsupported is every request if the error rejects a parameter as such, and this one if only its value.
	ifUnsupported
	thisRequest
)

var (
	unsupported = []string{
		"unsupported", "not support", "unrecognized", "unknown", "not permitted", "extra_forbidden", "not allowed", "deprecated",
		"not available", "only supported", "unexpected", "not enabled",
	}
	invalid     = append([]string{"invalid"}, unsupported...)
	limitNames  = []string{"max_tokens", "max_completion_tokens", "max_output_tokens", "maxoutputtokens"}
	signatures  = []string{"thought_signature", "thought signature"}
	toolsOnChat = []string{"function tools with reasoning"}
	systemRole  = []string{
		"system message", "system role", "role 'system'", `role "system"`, "role `system`", "'developer'", "role: developer", "`developer`",
		"clear_at", ".output_config",
	}
)

// repairRules are tried in order: specific errors come before those that only name a parameter.
var repairRules = []repairRule{
	// DeepSeek and Kimi in thinking mode.
	{phrases: []string{"reasoning_content"}, also: []string{"passed back", "missing", "required"}, set: models.NeedsReasoningContent, isHistory: true},
	// Mistral, and its chat template on other servers.
	{phrases: []string{"length of 9", "length 9", "9 alphanumeric"}, set: models.NeedsShortIDs, isHistory: true},
	// Gemini's compatible endpoint.
	{phrases: signatures, apply: requireSignatures, isHistory: true},
	{phrases: signatures, set: models.NeedsSignatures | models.RejectsSignatures, isHistory: true, scope: thisRequest},
	// Groq, Cerebras and Mistral reject the members that other servers add to a response.
	{apply: removeHistoryMembers, clear: models.NeedsReasoningContent, isHistory: true, scope: ifUnsupported},
	// Each vendor rejects the others' signatures and some of their ids.
	{phrases: []string{"signature", "redacted_thinking", "encrypted"}, apply: markForeign, isHistory: true, scope: thisRequest},
	{phrases: []string{"'rs_"}, also: []string{"not found"}, apply: markForeign, isHistory: true, scope: thisRequest},
	{phrases: []string{".id", "_id"}, also: []string{"length", "too long", "pattern"}, apply: markForeign, isHistory: true, scope: thisRequest},

	// Mistral's and Gemma's chat templates; then Qwen's, and Claude before Opus 4.8.
	{phrases: []string{"must alternate", "after role", "expected last role"}, set: models.AlternatingRoles},
	{phrases: systemRole, set: models.NoSystemMessages},
	{phrases: systemRole, also: unsupported, set: models.NoSystemRole},

	// Claude 5.5 and later, and reasoning models on compatible servers.
	{phrases: []string{"tool_choice", "tool choice", "forced tool"}, also: append([]string{"forces tool", "incompatible"}, unsupported...), set: models.NoForcedTools},
	// OpenAI's models before the one that introduced each feature.
	{phrases: []string{"responses-lite"}, set: models.NoToolUpdates, changesHeaders: true},
	{phrases: []string{"additional_tools", "configuration_update"}, set: models.NoToolUpdates},
	{phrases: []string{"namespace", "tool_search"}, also: invalid, set: models.NoNamespaces},
	{phrases: []string{"custom", "tool type", "apply_patch", "shell", "bash_2", "text_editor_2", "'functions'"}, also: invalid, set: models.FunctionsOnly},
	{phrases: []string{"tool", "search"}, also: unsupported, apply: dropHostedTools, scope: thisRequest},
	// Tools on Chat: first without reasoning, and if the model always reasons, on Responses.
	{phrases: toolsOnChat, set: models.NoToolsWithReasoning | models.ReasonsByDefault},
	{phrases: []string{"effort", "none"}, apply: restrictEfforts},
	{phrases: []string{"only supported in v1/responses", "not a chat model", "chatcompletion operation does not work"}, set: models.NoChat},

	{phrases: limitNames[:2], also: unsupported, apply: renameLimit},
	// vLLM; then vLLM, SGLang and OpenAI, for a limit that does not fit beside this prompt; then Anthropic.
	{phrases: []string{"max_model_len"}, also: limitNames, apply: setContextLength},
	{
		phrases: []string{"maximum context length"}, also: append([]string{"output tokens", "the completion"}, limitNames...),
		apply: omitLimit, scope: thisRequest,
	},
	{phrases: []string{"exceed context limit"}, apply: fitLimit, scope: thisRequest},
	{phrases: limitNames, apply: lowerLimit},

	{phrases: []string{"thinking.type.enabled"}, set: models.NoBudget, clear: models.OnlyBudget},
	{phrases: []string{"thinking.type.disabled", "cannot be disabled", "between_tools"}, apply: requireReasoning},
	{phrases: []string{"adaptive", "thinking level", "thinking_level"}, apply: requireBudget},
	{phrases: []string{"beta"}, apply: rejectBetas, changesHeaders: true},
	{apply: removeParameters, scope: ifUnsupported},
	{apply: removeSampling, scope: ifUnsupported},
	{apply: removeReasoning, scope: ifUnsupported},
	{apply: removeStopSequences, scope: ifUnsupported},
}

func (rule repairRule) matches(r rejection) bool {
	return (rule.phrases == nil || r.containsAny(rule.phrases...)) && (rule.also == nil || r.containsAny(rule.also...))
}

func (rule repairRule) applyTo(target *ir.TargetModel, r rejection) {
	before := *target
	if rule.apply != nil {
		if rule.apply(target, r); *target == before {
			return
		}
	}
	target.Rules = target.Rules&^rule.clear | rule.set
}

func (rule repairRule) isLasting(r rejection) bool {
	return rule.scope == everyRequest || rule.scope == ifUnsupported && r.containsAny(unsupported...)
}
