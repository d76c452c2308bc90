package classify

// Synthetic codes, for causes that providers indicate by structure and not by name.
const (
	codeDailyQuota = "(daily quota)"
	codeModerated  = "(moderated)"
)

// builtinRules is the built-in table; the first match decides. Codes and phrases are in lower case, and a
// leading * in a code matches any prefix.
var builtinRules = []builtinRule{
	// Safety blocks come first: under another class they would be retried or sent to a fallback.
	{class: ContentPolicy, codes: []string{
		"*_policy", "*_policy_violation", "responsibleaipolicyviolation", "content_filter", "content_filtered",
		"moderation_blocked", "data_inspection_failed", "prohibited_content", "refusal", codeModerated,
		"safety", "recitation", "language", "spii", "blocklist", "content_blocked", "image_safety", "image_prohibited_content", "image_recitation",
	}},
	{class: ContentPolicy, phrases: []string{
		"blocked by content filtering policy", "violating our usage policy", "content management policy",
		"content violates usage guidelines", "content exists risk", "unsafe or sensitive content",
	}},

	// Codes that mean one thing under any status.
	{class: Quota, codes: []string{
		"insufficient_quota", "credit_balance_exhausted", "billing_hard_limit_reached", "billing_not_active",
		"organization_spend_limit_exceeded", "project_spend_limit_exceeded", "organization_usage_limit_exceeded",
		"billing_error", "*_spend_limit_reached", "linked_organization_billing_unavailable", "user_profile_not_billable",
		"blocked_api_access", "payment_required", "exceeded_current_quota_error", "arrearage", "quota_exceeded", codeDailyQuota,
	}},
	{class: Auth, codes: []string{
		"invalid_api_key", "api_key_invalid", "api_key_scope_missing", "account_deactivated", "organization_restricted",
		"organization_on_hold", "organization_type_not_supported", "claude_code_key_creator_not_member",
		"cmek_key_disabled", "cmek_key_network_blocked", "cmek_not_approved", "sandbox_egress_restricted",
		"linked_billing_required", "user_profile_billing_not_authorized", "user_profile_not_found",
	}},
	{class: ServerError, codes: []string{"cmek_context_unavailable", "cmek_key_unreachable", "storage_not_ready", "compaction_unavailable"}},
	{class: ModelNotFound, codes: []string{"model_not_found", "model_decommissioned", "model_deprecated", "deploymentnotfound"}},
	{class: ContextWindow, codes: []string{"context_length_exceeded", "exceed_context_size_error"}},
	{class: TooLarge, codes: []string{
		"request_too_large", "payload_too_large", "request_body_too_large_after_decoding",
		"request_json_values_limit_exceeded", "document_text_limit_exceeded",
	}},
	{class: Unsupported, codes: []string{"organization_media_urls_disabled", "organization_url_fetch_disabled"}},
	// The model's output could not be parsed.
	{class: Malformed, codes: []string{"tool_use_failed", "json_validate_failed", "output_parse_failed", "malformed_function_call"}},
	{class: Overloaded, codes: []string{
		"overloaded_error", "server_is_overloaded", "no_capacity", "capacity_exceeded", "provider_overloaded",
	}},
	{class: InvalidRequest, codes: []string{"not_supported_error"}},

	// Wording, where the status misleads.
	{class: TooLarge, statuses: []int{200, 429}, phrases: []string{"request too large for", "required for long context"}},
	{class: Unsupported, statuses: []int{500, 501}, phrases: []string{"input is not supported"}},
	// A chat template's exception, which Ollama and llama.cpp report as their own failure.
	{class: Unsupported, statuses: []int{500}, phrases: []string{"system message must be", "roles must alternate", "system role not supported"}},
	{class: Unsupported, statuses: []int{404}, phrases: []string{"no endpoints found that support", "only supported in v1/responses", "not a chat model"}},
	{class: Unsupported, statuses: []int{400, 403}, phrases: []string{"long context beta is not", "must be verified to stream"}},
	{class: Malformed, statuses: []int{200, 500}, phrases: []string{"error parsing tool call", "failed to parse tool call"}},
	{class: TooLarge, statuses: []int{400}, phrases: []string{"request payload size exceeds"}},
	{class: Quota, statuses: []int{400}, codes: []string{"failed_precondition"}},
	{class: Quota, statuses: []int{200, 400}, phrases: []string{"credit balance is too low", "you have reached your specified"}},
	{class: Quota, statuses: []int{429}, phrases: []string{
		"prepayment credits are depleted", "too many tokens per day", "limit: 0,", "limit: 0\n",
		"insufficient balance", "insufficient credits", "used all available credits",
	}},
	{class: Overloaded, statuses: []int{429}, phrases: []string{"resource unavailable"}},
	{class: Auth, statuses: []int{400}, phrases: []string{"api key not valid", "api key expired", "organization has been disabled"}},
	{class: ContextWindow, statuses: []int{200, 400, 413, 422}, phrases: []string{
		"prompt is too long", "exceed context limit", "maximum context length", "maximum prompt length", "exceeds the context window",
		"exceeds the maximum number of tokens allowed", "input is too long for requested model",
		"max_tokens must be at least 1, got -", "reduce the length of the messages",
		"longer than the context length", "exceeds the context length", "longer than the maximum model length",
		"longer than the model's context length", "tokens) exceeds the maximum allowed length", "exceeds the available context size",
	}},
	{class: ContentPolicy, codes: []string{"invalid_prompt"}},
	{class: ContentPolicy, statuses: []int{200, 400, 403}, phrases: []string{"request blocked"}},
	{class: ModelNotFound, statuses: []int{400}, phrases: []string{"model identifier is invalid", "is not a valid model id"}},
	// A wrong path or an unknown file is a 404 too.
	{class: ModelNotFound, statuses: []int{404}, phrases: []string{"model", "no endpoints found"}},
	{class: ServerError, statuses: []int{503}, phrases: []string{"upstream connect error"}},

	// The status alone.
	{class: Auth, statuses: []int{401, 403}},
	{class: Quota, statuses: []int{402}},
	{class: Timeout, statuses: []int{408, 504, 524}},
	{class: ModelNotFound, statuses: []int{410}},
	{class: TooLarge, statuses: []int{413}},
	{class: ServerError, statuses: []int{409, 424, 499}},
	{class: RateLimit, statuses: []int{429}},
	{class: Overloaded, statuses: []int{498, 503, 529}},

	// Broad codes, for errors inside a 200, which have no status to go by.
	{class: RateLimit, statuses: []int{200}, codes: []string{
		"rate_limit_error", "rate_limit_exceeded", "too_many_requests", "slow_down", "resource_exhausted",
	}},
	{class: Overloaded, statuses: []int{200}, codes: []string{"service_unavailable_error", "service_unavailable", "unavailable_error", "unavailable"}},
	{class: Timeout, statuses: []int{200}, codes: []string{"timeout_error", "timeout", "deadline_exceeded"}},
	{class: ModelNotFound, statuses: []int{200}, codes: []string{"not_found"}},
	{class: Auth, statuses: []int{200}, codes: []string{"authentication_error", "permission_error", "authentication", "permission_denied"}},
	{class: ServerError, statuses: []int{200}, codes: []string{
		"api_error", "server_error", "internal_error", "internal_server_error", "internalservererror", "internal",
		"server", "provider_unavailable", "vector_store_timeout",
	}},
}
