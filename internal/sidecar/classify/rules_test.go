package classify

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
)

func formatOpenAIError(kind, code, message string) string {
	return fmt.Sprintf(`{"error":{"message":%q,"type":%q,"param":null,"code":%q}}`, message, kind, code)
}

func formatAnthropicError(kind, message string) string {
	return fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%q},"request_id":"req_1"}`, kind, message)
}

func formatAnthropicErrorWithCode(kind, code string) string {
	return fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":"m","details":{"error_code":%q}}}`, kind, code)
}

func formatGoogleError(code int, status, message, details string) string {
	return fmt.Sprintf(`{"error":{"code":%d,"message":%q,"status":%q,"details":[%s]}}`, code, message, status, details)
}

func formatNumericError(code int, message string) string {
	return fmt.Sprintf(`{"error":{"code":%d,"message":%q}}`, code, message)
}

const (
	invalid   = "invalid_request_error"
	overQuota = "You exceeded your current quota"
)

// errorCases are model-labelled. A status of 200 is an error inside a success or a stream.
var errorCases = []struct {
	name     string
	status   int
	body     string
	expected Class
}{
	{"OpenAI rate limit", 429, formatOpenAIError("tokens", "rate_limit_exceeded", "Rate limit reached"), RateLimit},
	{"OpenAI request above the minute's allowance", 429, formatOpenAIError("tokens", "rate_limit_exceeded", "Request too large for m"), TooLarge},
	{"OpenAI quota", 429, formatOpenAIError("insufficient_quota", "", overQuota), Quota},
	{"OpenAI spend limit", 429, formatOpenAIError("", "project_spend_limit_exceeded", ""), Quota},
	{"OpenAI flex tier", 429, formatOpenAIError("", "", "Resource Unavailable"), Overloaded},
	{"OpenAI key", 401, formatOpenAIError(invalid, "invalid_api_key", ""), Auth},
	{"OpenAI model on Chat", 404, formatOpenAIError(invalid, "model_not_found", ""), ModelNotFound},
	{"OpenAI model on Responses", 400, formatOpenAIError(invalid, "model_not_found", ""), ModelNotFound},
	{"OpenAI unknown file", 404, formatOpenAIError(invalid, "", "No such File object: file-1"), InvalidRequest},
	{"OpenAI context", 400, formatOpenAIError(invalid, "context_length_exceeded", ""), ContextWindow},
	{"OpenAI parameter", 400, formatOpenAIError(invalid, "unsupported_parameter", "Unsupported parameter: 'max_tokens'"), InvalidRequest},
	{"OpenAI 500", 500, formatOpenAIError("server_error", "", ""), ServerError},
	{"OpenAI 503", 503, formatOpenAIError("", "server_is_overloaded", ""), Overloaded},
	{"Responses event, nested", 200, `{"type":"error","error":{"code":"insufficient_quota"}}`, Quota},
	{"Responses event, flat", 200, `{"type":"error","code":"context_length_exceeded","message":"m"}`, ContextWindow},
	{"Responses failed", 200, `{"type":"response.failed","response":{"error":{"code":"server_error"}}}`, ServerError},
	{"Azure rate limit", 429, `{"error":{"code":"429","message":"exceeded token rate limit"}}`, RateLimit},
	{"Azure rate limit in a stream", 200, formatOpenAIError("too_many_requests", "", ""), RateLimit},
	{"Azure key", 401, `{"error":{"code":"401"}}`, Auth},
	{"Azure deployment", 404, `{"error":{"code":"DeploymentNotFound"}}`, ModelNotFound},
	{"Azure filter", 400, `{"error":{"type":null,"innererror":{"code":"ResponsibleAIPolicyViolation"}}}`, ContentPolicy},
	{"Anthropic rate limit", 429, formatAnthropicError("rate_limit_error", ""), RateLimit},
	{"Anthropic tier cap", 429, `{"error":{"type":"rate_limit_error","details":{"error_code":"enforced_spend_limit_reached"}}}`, Quota},
	{"Anthropic own limit", 400, formatAnthropicError(invalid, "You have reached your specified API usage limits."), Quota},
	{"Anthropic credit", 400, formatAnthropicError(invalid, "Your credit balance is too low"), Quota},
	{"Anthropic 529", 529, formatAnthropicError("overloaded_error", ""), Overloaded},
	{"Anthropic overload in a stream", 200, formatAnthropicError("overloaded_error", ""), Overloaded},
	{"Anthropic fault in a stream", 200, formatAnthropicError("api_error", ""), ServerError},
	{"Anthropic 504", 504, formatAnthropicError("timeout_error", ""), Timeout},
	{"Anthropic permission", 403, formatAnthropicError("permission_error", ""), Auth},
	{"Anthropic model", 404, formatAnthropicError("not_found_error", "model: m"), ModelNotFound},
	{"Anthropic context", 400, formatAnthropicError(invalid, "prompt is too long: 9 tokens > 8 maximum"), ContextWindow},
	{"Anthropic size", 413, formatAnthropicError("request_too_large", ""), TooLarge},
	{"Anthropic filter", 400, formatAnthropicError(invalid, "Output blocked by content filtering policy"), ContentPolicy},
	{"Gemini per minute", 429, formatGoogleError(429, "RESOURCE_EXHAUSTED", overQuota, `{"violations":[{"quotaId":"RequestsPerMinute"}]}`), RateLimit},
	{"Gemini per day", 429, formatGoogleError(429, "RESOURCE_EXHAUSTED", overQuota, `{"violations":[{"quotaId":"RequestsPerDay"}]}`), Quota},
	{"Gemini no allowance", 429, formatGoogleError(429, "RESOURCE_EXHAUSTED", "metric: m, limit: 0, model: g", ""), Quota},
	{"Gemini prepayment", 429, formatGoogleError(429, "RESOURCE_EXHAUSTED", "Your prepayment credits are depleted.", ""), Quota},
	{"Gemini billing", 400, formatGoogleError(400, "FAILED_PRECONDITION", "", ""), Quota},
	{"Gemini key", 400, formatGoogleError(400, "INVALID_ARGUMENT", "", `{"reason":"API_KEY_INVALID"}`), Auth},
	{"Gemini model", 404, formatGoogleError(404, "NOT_FOUND", "models/g is not found for API version v1beta", ""), ModelNotFound},
	{"Gemini context", 400, formatGoogleError(400, "INVALID_ARGUMENT", "The input token count (9) exceeds the maximum number of tokens allowed (8).", ""), ContextWindow},
	{"Gemini in an array", 503, "[" + formatGoogleError(503, "UNAVAILABLE", "", "") + "]", Overloaded},
	{"Gemini in a stream", 200, formatGoogleError(504, "DEADLINE_EXCEEDED", "", ""), Timeout},
	{"Bedrock daily tokens", 429, `{"message":"Too many tokens per day"}`, Quota},
	{"Bedrock model", 400, `{"message":"The provided model identifier is invalid."}`, ModelNotFound},
	{"vLLM context", 400, formatNumericError(400, "This model's maximum context length is 8 tokens."), ContextWindow},
	{"vLLM flat", 404, `{"object":"error","message":"The model m does not exist.","code":404}`, ModelNotFound},
	{"vLLM string", 401, `{"error":"Unauthorized"}`, Auth},
	{"Ollama queue", 503, `{"error":"server busy"}`, Overloaded},
	{"Ollama fault in a stream", 200, `{"error":"runner crashed"}`, ServerError},
	{"llama.cpp context", 400, `{"error":{"code":400,"type":"exceed_context_size_error"}}`, ContextWindow},
	{"llama.cpp unsupported", 501, `{"error":{"code":501,"type":"not_supported_error"}}`, InvalidRequest},
	{"OpenRouter credit", 402, formatNumericError(402, ""), Quota},
	{"OpenRouter guardrail", 403, formatNumericError(403, "Request blocked: injection"), ContentPolicy},
	{"OpenRouter moderation", 403, `{"error":{"code":403,"metadata":{"flagged_input":"x"}}}`, ContentPolicy},
	{"OpenRouter in a choice", 200, `{"choices":[{"error":{"code":502}}]}`, ServerError},
	{"OpenRouter quoting its provider", 400, fmt.Sprintf(`{"error":{"metadata":{"raw":%q}}}`, formatAnthropicError(invalid, "prompt is too long")), ContextWindow},
	{"Groq size", 413, formatOpenAIError("tokens", "rate_limit_exceeded", "Request too large for m"), TooLarge},
	{"Groq retired model", 400, formatOpenAIError(invalid, "model_decommissioned", ""), ModelNotFound},
	{"Groq flex tier", 498, formatOpenAIError("", "capacity_exceeded", ""), Overloaded},
	{"Groq bad tool call", 200, `{"error":{"code":"tool_use_failed","status_code":400}}`, Malformed},
	{"Groq bad tool call as 400", 400, formatOpenAIError(invalid, "tool_use_failed", "Failed to call a function."), Malformed},
	{"Ollama bad tool call", 500, `{"error":"error parsing tool call: raw='{'"}`, Malformed},
	{"OpenAI misalignment", 403, formatOpenAIError("", "misalignment_policy_violation", ""), ContentPolicy},
	{"OpenAI image policy in a stream", 200, `{"response":{"error":{"code":"image_content_policy_violation"}}}`, ContentPolicy},
	{"safety block as 429", 429, formatOpenAIError("rate_limit_error", "cyber_policy", ""), ContentPolicy},
	{"safety block as 500", 500, formatAnthropicError("api_error", "Output blocked by content filtering policy"), ContentPolicy},
	{"SGLang context", 400, formatNumericError(400, "The input (9000 tokens) is longer than the model's context length (8192 tokens)."), ContextWindow},
	{"SGLang allowed length", 400, formatNumericError(400, "Input length (9 tokens) exceeds the maximum allowed length (8 tokens)."), ContextWindow},
	{"SGLang total", 400, formatNumericError(400, "Requested token count exceeds the model's maximum context length of 8 tokens."), ContextWindow},
	{"Mistral context", 400, `{"message":"Prompt contains 40000 tokens, too large for model with 32768 maximum context length"}`, ContextWindow},
	{"Anthropic organization on hold", 400, formatAnthropicErrorWithCode(invalid, "organization_on_hold"), Auth},
	{"Anthropic encryption key disabled", 400, formatAnthropicErrorWithCode(invalid, "cmek_key_disabled"), Auth},
	{"Anthropic encryption key unreachable", 400, formatAnthropicErrorWithCode(invalid, "cmek_key_unreachable"), ServerError},
	{"Anthropic contract limit", 429, formatAnthropicErrorWithCode("rate_limit_error", "contract_spend_limit_reached"), Quota},
	{"Anthropic URL sources disabled", 403, formatAnthropicErrorWithCode("permission_error", "organization_media_urls_disabled"), Unsupported},
	{"Anthropic long context", 429, formatAnthropicError("rate_limit_error", "Extra usage is required for long context requests."), TooLarge},
	{"OpenRouter deprecated model", 404, `{"error":{"code":404,"availability":{"code":"model_deprecated"}}}`, ModelNotFound},
	{"OpenRouter missing feature", 404, formatNumericError(404, "No endpoints found that support image input"), Unsupported},
	{"OpenRouter error_type", 200, `{"status":"failed","error":{"code":"invalid_prompt"},"error_type":"context_length_exceeded"}`, ContextWindow},
	{"OpenRouter error_type in a stream", 200, `{"response":{"error":{"code":"server_error"},"error_type":"content_policy_violation"}}`, ContentPolicy},
	{"OpenRouter unmapped error_type", 200, `{"error":{"code":"server_error"},"error_type":"unmapped"}`, ServerError},
	{"Gemini cancelled", 499, formatGoogleError(499, "CANCELLED", "The operation was cancelled.", ""), ServerError},
	{"conflict", 409, formatOpenAIError("", "", ""), ServerError},
	{"llama.cpp without vision", 500, formatNumericError(500, "image input is not supported - hint: provide the mmproj"), Unsupported},
	{"Z.ai balance", 429, `{"error":{"code":"1113","message":"Insufficient balance or no resource package."}}`, Quota},
	{"HTML 502", 502, "<html>Bad Gateway</html>", ServerError},
	{"HTML 413", 413, "<html>Too Large</html>", TooLarge},
	{"Envoy 503", 503, "upstream connect error or disconnect/reset before headers", ServerError},
	{"unknown 5xx", 599, "", ServerError},
	{"unknown 4xx", 418, "", InvalidRequest},
	{"prompt echoing a rate limit", 400, formatOpenAIError(invalid, "", "Invalid value: 'rate limit timeout 429'"), InvalidRequest},
	{"prompt echoing a quota error", 400, formatAnthropicError(invalid, `Unexpected "Your credit balance is too low"`), InvalidRequest},
	{"prompt echoed in a structure", 422, `{"detail":[{"input":"prompt is too long"}]}`, InvalidRequest},
}

func TestClassify_AppliesBuiltinRules(t *testing.T) {
	for _, test := range errorCases {
		if got := Parse(test.status, test.body).Classify(nil, nil); got != test.expected {
			t.Errorf("%s: got %s, expected %s", test.name, got, test.expected)
		}
	}
}

func TestClassify_AppliesUserRulesFirst(t *testing.T) {
	rules := []Rule{
		{StatusCodes: []int{400}, MessageContains: "Warming up", Class: Overloaded},
		{StatusCodes: []int{400, 200}, Class: Quota},
	}
	for _, test := range []struct {
		status   int
		body     string
		expected Class
	}{
		{400, formatNumericError(400, "model: 'warming up'"), Overloaded},
		{400, "plain text: WARMING UP", Overloaded},
		{400, formatNumericError(400, "prompt is too long"), Quota},
		{200, formatNumericError(500, "inside a stream"), Quota},
		{500, formatNumericError(500, "warming up"), ServerError},
	} {
		if got := Parse(test.status, test.body).Classify(nil, rules); got != test.expected {
			t.Errorf("%d %s: got %s, expected %s", test.status, test.body, got, test.expected)
		}
	}
}

func TestClassify_HonorsShouldRetryHeader(t *testing.T) {
	if got := Parse(http.StatusTeapot, "").Classify(http.Header{ShouldRetryHeader: {"true"}}, nil); got != ServerError {
		t.Errorf("got %s, expected ServerError", got)
	}
}

func FuzzClassify_AcceptsAnyBody(f *testing.F) {
	for _, test := range errorCases {
		f.Add(test.status, test.body)
	}
	f.Fuzz(func(t *testing.T, status int, body string) {
		e := Parse(status, body)
		if class := e.Classify(nil, nil); !slices.Contains(Classes, class) || len(e.Message) > maxMessage {
			t.Fatalf("got class %q and a message of %d bytes", class, len(e.Message))
		}
	})
}
