// Package openai has what Chat, Responses and Embeddings share.
package openai

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/llm-resilience/operator/internal/sidecar/classify"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// MatchPath recognizes an OpenAI endpoint, or Azure's form of it.
func MatchPath(path, endpoint string) (protocol.PathParams, bool) {
	before, ok := strings.CutSuffix(path, endpoint)
	if _, deployment, azure := strings.Cut(before, "/deployments/"); ok && azure {
		model, err := url.PathUnescape(deployment)
		return protocol.PathParams{Model: model}, err == nil
	}
	return protocol.PathParams{}, ok
}

// Errors gives a Protocol the error formats that OpenAI's APIs share.
type Errors struct{}

// errorCodes are the codes that clients act on.
var errorCodes = map[classify.Class]string{
	classify.RateLimit:     "rate_limit_exceeded",
	classify.Overloaded:    "server_is_overloaded",
	classify.Auth:          "invalid_api_key",
	classify.Quota:         "insufficient_quota",
	classify.ModelNotFound: "model_not_found",
	classify.ContextWindow: "context_length_exceeded",
	classify.TooLarge:      "request_too_large",
	classify.ContentPolicy: "content_policy_violation",
}

var contextWindowWording = protocol.ContextWindowWording{
	Template: "This model's maximum context length is %[2]d tokens. However, your messages resulted in %[1]d tokens.",
	Prefix:   "Your input exceeds the context window of this model",
}

// FormatErrorBody implements Wire.
func (Errors) FormatErrorBody(localError protocol.LocalError) []byte {
	message := contextWindowWording.FormatMessage(localError)
	kind := "invalid_request_error"
	if localError.Status >= 500 {
		kind = "server_error"
	}
	return fmt.Appendf(nil, `{"error":{"message":"%s","type":%q,"param":null,"code":%q}}`, rawjson.Quote(message), kind, cmp.Or(errorCodes[localError.Class], kind))
}

// FormatErrorFrame implements Wire. Only a nested error makes every SDK raise.
func (e Errors) FormatErrorFrame(localError protocol.LocalError) []byte {
	return fmt.Appendf(nil, "event: error\ndata: {\"type\":\"error\",%s\n\n", e.FormatErrorBody(localError)[1:])
}

// FormatKeepAlive implements Wire.
func (Errors) FormatKeepAlive() []byte { return []byte(": keep-alive\n\n") }

// ReadUsage reads the usage of Chat, Responses or Embeddings.
func ReadUsage(object rawjson.Value) (u protocol.Usage) {
	_ = object.VisitMembers(func(name string, value rawjson.Value) {
		switch name {
		case "prompt_tokens", "input_tokens":
			u.Input = max(u.Input, value.Int())
		case "completion_tokens", "output_tokens":
			u.Output = max(u.Output, value.Int())
		case "prompt_tokens_details", "input_tokens_details", "completion_tokens_details", "output_tokens_details":
			u.Update(ReadUsage(value))
		case "cached_tokens", "prompt_cache_hit_tokens":
			u.CacheRead = max(u.CacheRead, value.Int())
		case "cache_write_tokens":
			u.CacheWrite = value.Int()
		case "reasoning_tokens":
			u.Reasoning = value.Int()
		}
	})

	return u
}
