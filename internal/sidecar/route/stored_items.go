package route

import (
	"slices"

	"github.com/llm-resilience/operator/internal/sidecar/call"
	"github.com/llm-resilience/operator/internal/sidecar/config"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/resilience"
	"github.com/llm-resilience/operator/internal/sidecar/storeditems"
	"github.com/llm-resilience/operator/internal/sidecar/upstream"
)

func newItemScope(request *call.Request, original *upstream.Provider) storeditems.Scope {
	return storeditems.Scope{CredentialHash: request.CredentialHash, Provider: original.Name, BaseURL: original.BaseURL}
}

// addItemExpander returns target, decorated to expand item references if the request's API has them.
func (t *Table) addItemExpander(request *call.Request, target *upstream.Target) resilience.Upstream {
	if request.API != protocol.Responses {
		return target
	}
	return &storeditems.Expander{
		Upstream: target, Store: t.items, Scope: newItemScope(request, target.Original),
		Provider: target.Provider.Name, ResolvesReferences: target.Provider == target.Original || target.HasState,
	}
}

// newItemRecorder returns a route's WrapResponse, or nil if no later request can need the response's items.
func (t *Table) newItemRecorder(request *call.Request, chain *config.Chain, original *upstream.Provider) func(call.Response) call.FrameReader {
	if request.API != protocol.Responses || request.IsStoreDisabled {
		return nil
	}
	hasOtherProvider := slices.ContainsFunc(chain.Targets, func(target config.Target) bool { return target.Provider != original.Name })
	if !hasOtherProvider && chain.StaticText == "" {
		return nil
	}
	return func(response call.Response) call.FrameReader {
		// No provider stores a static response. A cached one was recorded when its provider sent it.
		if from := response.Attempt.Target.Provider; from == config.StaticName || hasOtherProvider && from != config.CacheName {
			return t.items.RecordResponse(newItemScope(request, original), request, response)
		}
		return response.FrameReader
	}
}
