// Package registry is the list of the APIs.
package registry

import (
	"strings"

	"github.com/llm-resilience/operator/internal/provider"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/protocol/chat"
	"github.com/llm-resilience/operator/internal/sidecar/protocol/embeddings"
	"github.com/llm-resilience/operator/internal/sidecar/protocol/gemini"
	"github.com/llm-resilience/operator/internal/sidecar/protocol/interactions"
	"github.com/llm-resilience/operator/internal/sidecar/protocol/messages"
	"github.com/llm-resilience/operator/internal/sidecar/protocol/responses"
)

var protocols = map[protocol.API]protocol.Protocol{
	protocol.Chat:         chat.Protocol{},
	protocol.Responses:    responses.Protocol{},
	protocol.Embeddings:   embeddings.Protocol{},
	protocol.Messages:     messages.Protocol{},
	protocol.Gemini:       gemini.Protocol{},
	protocol.Interactions: interactions.Protocol{},
}

// Get returns the wire format of an API.
func Get(api protocol.API) protocol.Protocol { return protocols[api] }

// MatchPath finds the API that an SDK calls by a POST to path and query.
func MatchPath(sdk provider.SDK, path, query string) (protocol.API, protocol.PathParams, bool) {
	for _, api := range sdk.Spec().APIs {
		if endpoint, ok := protocols[api].MatchPath(path); ok {
			return api, endpoint, !endpoint.Stream || strings.Contains(query, gemini.StreamQuery)
		}
	}
	return "", protocol.PathParams{}, false
}
