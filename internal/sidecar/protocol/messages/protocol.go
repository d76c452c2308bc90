// Package messages implements Anthropic Messages.
package messages

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// Protocol implements protocol.Protocol.
type Protocol struct{}

// MatchPath implements protocol.Protocol. The Vercel AI SDK leaves /v1 to the base URL.
func (p Protocol) MatchPath(path string) (protocol.PathParams, bool) {
	return protocol.PathParams{}, path == p.BuildPath(protocol.PathParams{}) || path == "/messages"
}

// BuildPath implements protocol.Protocol.
func (Protocol) BuildPath(protocol.PathParams) string { return "/v1/messages" }

// InspectBody implements protocol.Protocol.
func (p Protocol) InspectBody(body rawjson.Value) (inspection protocol.Inspection) {
	_ = body.VisitMembers(func(name string, value rawjson.Value) {
		switch name {
		case "content":
			if value.IsArray() {
				inspection.Begun = protocol.NewChoices(0)
			}
			for block := range value.Elements() {
				p.inspectBlock(&inspection, 0, block)
			}
		case "stop_reason", "stop_details":
			p.inspectStop(&inspection, name, value)
		case "usage":
			inspection.Usage = readUsage(value)
		case "error":
			inspection.Failed = value.IsNonEmpty()
		}
	})

	inspection.StopChoices(inspection.Begun, inspection.StopReason)
	inspection.StopRemaining()
	return inspection
}

// InspectEvent implements protocol.Protocol.
func (p Protocol) InspectEvent(data rawjson.Value) (inspection protocol.Inspection) {
	switch event := data.Object(); event.Get("type").Unescape() {
	case "message_start":
		inspection.Usage = readUsage(event.Get("message").Get("usage"))
	case "content_block_start":
		p.inspectBlock(&inspection, int64(event.Get("index").Int()), event.Get("content_block"))
	case "content_block_delta":
		_ = event.Get("delta").VisitMembers(func(name string, value rawjson.Value) {
			if name == "type" || !value.IsNonEmpty() {
				return
			}
			inspection.HasContent, inspection.HasText = true, inspection.HasText || name == "text"
			if name == "partial_json" {
				inspection.ToolCalls = append(inspection.ToolCalls, protocol.ToolCall{Index: int64(event.Get("index").Int()), Arguments: value.Text()})
			}
		})

	case "message_delta":
		_ = event.Get("delta").VisitMembers(func(name string, value rawjson.Value) { p.inspectStop(&inspection, name, value) })
		inspection.Usage = readUsage(event.Get("usage"))
	case "message_stop":
		inspection.IsTerminator, inspection.Ended = true, protocol.NewChoices(0)
	case "error":
		inspection.Failed, inspection.IsRaisedBySDK = true, true
	case "":
		inspection.Failed = event.Get("error").IsNonEmpty()
	}
	return inspection
}

func (Protocol) inspectBlock(inspection *protocol.Inspection, index int64, block rawjson.Value) {
	switch kind := block.Get("type").Unescape(); {
	case kind == "text", kind == "thinking":
		filled := block.Get(kind).IsNonEmpty()
		inspection.HasContent, inspection.HasText = inspection.HasContent || filled, inspection.HasText || filled && kind == "text"
	case strings.HasSuffix(kind, "tool_use"):
		inspection.HasContent = inspection.HasContent || block.Get("input").IsNonEmpty()
		inspection.ToolCalls = append(inspection.ToolCalls, protocol.ToolCall{Index: index, Name: block.Get("name").Unescape()})
	default:
		inspection.HasContent = true
	}
}

func (Protocol) inspectStop(inspection *protocol.Inspection, name string, value rawjson.Value) {
	switch name {
	case "stop_reason":
		inspection.SetStopReason(protocol.ParseStopReason(value.Unescape()))
	case "stop_details":
		inspection.ContinuationToken = value.Get("resumption").Get("token").Unescape()
	}
}

func readUsage(object rawjson.Value) (u protocol.Usage) {
	_ = object.VisitMembers(func(name string, value rawjson.Value) {
		switch name {
		case "input_tokens":
			u.Input += value.Int()
		case "cache_read_input_tokens":
			u.CacheRead = value.Int()
		case "cache_creation_input_tokens":
			u.CacheWrite = value.Int()
		case "output_tokens":
			u.Output += value.Int()
		case "output_tokens_details":
			u.Reasoning = value.Get("thinking_tokens").Int()
		case "iterations":

			for iteration := range value.Elements() {
				if iteration.Get("type") == `"compaction"` {
					compaction := readUsage(iteration)
					u.Input, u.Output = u.Input+compaction.Input, u.Output+compaction.Output
				}
			}
		}
	})

	u.Input += u.CacheRead + u.CacheWrite
	return u
}

var errorTypeOfStatus = map[int]string{
	400: "invalid_request_error", 401: "authentication_error", 402: "billing_error", 403: "permission_error",
	404: "not_found_error", 413: "request_too_large", 422: "invalid_request_error", 429: "rate_limit_error",
	503: "overloaded_error", 504: "timeout_error", 529: "overloaded_error",
}

var contextWindowWording = protocol.ContextWindowWording{
	Template: "prompt is too long: %d tokens > %d maximum",
	Prefix:   "prompt is too long",
}

// FormatErrorBody implements protocol.Protocol.
func (Protocol) FormatErrorBody(localError protocol.LocalError) []byte {
	message := contextWindowWording.FormatMessage(localError)
	return fmt.Appendf(nil, `{"type":"error","error":{"type":%q,"message":"%s"}}`, cmp.Or(errorTypeOfStatus[localError.Status], "api_error"), rawjson.Quote(message))
}

// FormatErrorFrame implements protocol.Protocol.
func (p Protocol) FormatErrorFrame(localError protocol.LocalError) []byte {
	return fmt.Appendf(nil, "event: error\ndata: %s\n\n", p.FormatErrorBody(localError))
}

// FormatKeepAlive implements protocol.Protocol.
func (Protocol) FormatKeepAlive() []byte {
	return []byte("event: ping\ndata: {\"type\": \"ping\"}\n\n")
}
