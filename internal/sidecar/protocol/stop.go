package protocol

import "strings"

// StopReason is why a response ended, in rising order of precedence: of several choices, the highest decides.
type StopReason uint8

// The stop reasons. The zero value is a response that has not ended.
const (
	// StopCompleted is a normal end, and the only one that may be cached.
	StopCompleted StopReason = iota + 1
	StopToolUse
	// StopUnknown is a name that is not in the table, or no name at all. It is relayed as a normal end.
	StopUnknown
	// StopIncomplete is a valid part of a response: it reached a limit, or the caller is to continue it.
	StopIncomplete
	// StopPending is a background response that has yet to be generated.
	StopPending
	// StopBadOutput is a failure of the model, such as a malformed tool call. The provider is healthy.
	StopBadOutput
	// StopAborted is a failure of the provider.
	StopAborted
	StopRefusal
)

// ParseStopReason reads a stop reason or a response status. All APIs share the table, because gateways
// pass one vendor's names on in another's API, and no name has two meanings.
func ParseStopReason(name string) StopReason {
	// Gemini's compatible endpoint appends the cause, as in "content_filter: PROHIBITED_CONTENT".
	name, _, _ = strings.Cut(name, ":")
	switch strings.ToLower(name) {
	case "", "finish_reason_unspecified":
		return 0
	case "stop", "end_turn", "stop_sequence", "completed", "complete", "eos", "eos_token":
		return StopCompleted
	case "tool_calls", "tool_use", "function_call":
		return StopToolUse
	case "length", "max_tokens", "model_length", "model_context_window_exceeded", "incomplete",
		"pause_turn", "compaction", "server_timeout", "continuation", "other", "image_other":
		return StopIncomplete
	case "queued", "in_progress":
		return StopPending
	case "malformed_function_call", "function_call_filter", "unexpected_tool_call", "too_many_tool_calls", "malformed_response",
		"missing_thought_signature", "no_image", "schema_enforcement_failed", "malformed_tool_use", "malformed_model_output", "repetition":
		return StopBadOutput
	case "error", "failed", "abort", "aborted", "cancelled", "canceled", "timeout", "network_error", "server_error",
		"engine_overloaded", "insufficient_system_resource":
		return StopAborted
	case "content_filter", "content_filtered", "refusal", "sensitive", "guardrail_intervened", "error_toxic",
		"safety", "recitation", "language", "blocklist", "prohibited_content", "spii", "model_armor", "escalation",
		"pup_limited_disabled", "image_safety", "image_prohibited_content", "image_recitation":
		return StopRefusal
	default:
		return StopUnknown
	}
}
