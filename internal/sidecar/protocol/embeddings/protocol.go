// Package embeddings implements OpenAI Embeddings. It is never translated: vectors of different
// models don't mix.
package embeddings

import (
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/protocol/openai"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// Protocol implements protocol.Protocol.
type Protocol struct{ openai.Errors }

// MatchPath implements protocol.Protocol.
func (p Protocol) MatchPath(path string) (protocol.PathParams, bool) {
	return openai.MatchPath(path, p.BuildPath(protocol.PathParams{}))
}

// BuildPath implements protocol.Protocol.
func (Protocol) BuildPath(protocol.PathParams) string { return "/embeddings" }

// InspectBody implements protocol.Protocol.
func (Protocol) InspectBody(body rawjson.Value) (inspection protocol.Inspection) {
	_ = body.VisitMembers(func(name string, value rawjson.Value) {
		switch name {
		case "data":
			if inspection.HasText = value.IsNonEmpty(); value.IsArray() {
				inspection.StopChoices(protocol.NewChoices(0), protocol.StopCompleted)
			}
		case "usage":
			inspection.Usage = openai.ReadUsage(value)
		case "error":
			inspection.Failed = value.IsNonEmpty()
		}
	})

	return inspection
}

// InspectEvent implements protocol.Protocol. The API has no streams, so no event counts for anything.
func (Protocol) InspectEvent(rawjson.Value) protocol.Inspection { return protocol.Inspection{} }
