package protocol

import (
	"cmp"
	"strings"

	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// RequestInfo is all that a healthy call needs to know of its request.
type RequestInfo struct {
	PathParams

	// MaxOutputTokens is 0 if the request names no limit.
	MaxOutputTokens    int
	PreviousResponseID string
	// ContinuationToken resumes a response that the provider paused.
	ContinuationToken string
	// DeclaresTools is set by top-level tools. A history can add more.
	DeclaresTools bool
	// IsStoreDisabled is set by store: false, so no later request can refer to the response.
	IsStoreDisabled bool
}

// ReadRequestInfo reads the top level of a request in any API; their member names don't conflict. path takes precedence.
func ReadRequestInfo(path PathParams, body []byte) (RequestInfo, error) {
	var s RequestInfo
	err := rawjson.NewValue(body).VisitMembers(func(name string, value rawjson.Value) {
		switch name {
		case "model":
			s.Model = strings.Clone(value.Unescape())
		case "stream":
			s.Stream = value == "true"
		case "max_tokens", "max_completion_tokens", "max_output_tokens":
			s.MaxOutputTokens = max(s.MaxOutputTokens, value.Int())
		case "generationConfig", "generation_config":
			s.MaxOutputTokens = cmp.Or(value.Get("maxOutputTokens"), value.Get("max_output_tokens")).Int()
		case "continuationToken", "continuation_token":
			s.ContinuationToken = strings.Clone(value.Unescape())
		case "resumption":
			s.ContinuationToken = strings.Clone(value.Get("token").Unescape())
		case "tools", "functions", "mcp_servers":
			s.DeclaresTools = s.DeclaresTools || value.IsNonEmpty()
		case "store":
			s.IsStoreDisabled = value == "false"
		case "previous_response_id", "previous_interaction_id":
			s.PreviousResponseID = strings.Clone(value.Unescape())
		}
	})

	if path.Model != "" {
		s.Model = path.Model
	}
	s.Stream = s.Stream || path.Stream
	return s, err
}

// Traits decide whether a request may be repeated, and whether a last resort may serve it.
type Traits struct {
	// SideEffects is set if sending the request twice may do something twice.
	SideEffects bool
	// Stateful is set if the request refers to something that the provider stores.
	Stateful bool
	// UsesTools is set if the request offers tools, or its history has tool calls.
	UsesTools bool
	// Prefill is set if the last message is the assistant's, which the response may continue.
	Prefill bool
}
