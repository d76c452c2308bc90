// Package responses implements OpenAI Responses.
package responses

import (
	"cmp"
	"strings"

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
func (Protocol) BuildPath(protocol.PathParams) string { return "/responses" }

// InspectBody implements protocol.Protocol.
func (p Protocol) InspectBody(body rawjson.Value) protocol.Inspection {
	return p.inspectResponse(body, 0)
}

// inspectResponse reads a finished response. implied is its stop reason if it has no status.
func (p Protocol) inspectResponse(body rawjson.Value, implied protocol.StopReason) (inspection protocol.Inspection) {
	var status, details rawjson.Value
	_ = body.VisitMembers(func(name string, value rawjson.Value) {
		switch name {
		case "id":
			inspection.ResponseID = value.Unescape()
		case "output":
			if value.IsArray() {
				inspection.Begun = protocol.NewChoices(0)
			}
			var index int64
			for item := range value.Elements() {
				p.inspectItem(&inspection, index, item)
				index++
			}
		case "status":
			status = value
		case "incomplete_details":
			details = value
		case "usage":
			inspection.Usage = openai.ReadUsage(value)
		case "error":
			inspection.Failed = value.IsNonEmpty()
		}
	})

	if reason := cmp.Or(readStopReason(status, details), implied); inspection.Begun != 0 || implied != 0 || reason >= protocol.StopPending {
		inspection.StopChoices(protocol.NewChoices(0), reason)
	}
	inspection.StopRemaining()
	return inspection
}

// readStopReason reads the raw values of status and incomplete_details.
func readStopReason(status, details rawjson.Value) protocol.StopReason {
	if protocol.ParseStopReason(details.Get("reason").Unescape()) == protocol.StopRefusal {
		return protocol.StopRefusal
	}
	return protocol.ParseStopReason(status.Unescape())
}

func (Protocol) inspectItem(inspection *protocol.Inspection, index int64, item rawjson.Value) {
	var kind string
	var content rawjson.Value
	call := protocol.ToolCall{Index: index}
	_ = item.VisitMembers(func(name string, value rawjson.Value) {
		switch name {
		case "type":
			kind = value.Unescape()
		case "content":
			content = value
		case "name":
			call.Name = value.Unescape()
		case "arguments":
			call.Arguments = value.Text()
		}
	})

	switch kind {
	case "reasoning":
	case "message":
		for part := range content.Elements() {
			inspection.HasText = inspection.HasText || part.Get("text").IsNonEmpty()
			inspection.Refused = inspection.Refused || part.Get("type") == `"refusal"`
		}
		inspection.HasContent = inspection.HasContent || inspection.HasText || inspection.Refused
	case "function_call", "custom_tool_call":
		inspection.HasContent, inspection.ToolCalls = inspection.HasContent || call.Arguments != "", append(inspection.ToolCalls, call)
	default:
		// A hosted tool has no deltas: its item is what the caller shows.
		inspection.HasContent, inspection.ToolCalls = true, append(inspection.ToolCalls, protocol.ToolCall{Index: index, Name: call.Name})
	}
}

// terminalEvents gives the stop reason that each event implies. Only OpenRouter sends response.done.
var terminalEvents = map[string]protocol.StopReason{
	"response.completed": protocol.StopCompleted, "response.incomplete": protocol.StopIncomplete,
	"response.failed": protocol.StopAborted, "response.cancelled": protocol.StopAborted, "response.done": protocol.StopUnknown,
}

// InspectEvent implements protocol.Protocol.
func (p Protocol) InspectEvent(data rawjson.Value) (inspection protocol.Inspection) {
	event := data.Object()
	switch kind := event.Get("type").Unescape(); {
	case strings.HasSuffix(kind, ".delta"):
		inspection.HasContent = event.Get("delta") != `""`
		inspection.HasText = inspection.HasContent && kind == "response.output_text.delta"
	case terminalEvents[kind] != 0:
		inspection = p.inspectResponse(event.Get("response"), terminalEvents[kind])
		inspection.IsTerminator = true
	case kind == "response.created":
		inspection.ResponseID = event.Get("response").Get("id").Unescape()
	case kind == "response.output_item.added", kind == "response.output_item.done":
		p.inspectItem(&inspection, int64(event.Get("output_index").Int()), event.Get("item"))
	case kind == "error", kind == "response.error", kind == "":
		inspection.IsRaisedBySDK = event.Get("error").IsNonEmpty()
		inspection.Failed = inspection.IsRaisedBySDK || kind != ""
	}
	return inspection
}
