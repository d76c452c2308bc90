package fakeprovider

import "fmt"

// block is one content block: complete, and as a stream builds it.
type block struct {
	complete string
	start    string
	opening  phase
	deltas   []string
}

func buildMessagesBlocks(resp response) []block {
	var blocks []block
	if resp.thinking != "" {
		signature := resp.issuer.sign(resp.thinking)
		blocks = append(blocks, block{
			complete: fmt.Sprintf(`{"type":"thinking","thinking":%s,"signature":%q}`, quote(resp.thinking), signature),
			start:    `{"type":"thinking","thinking":"","signature":""}`,
			deltas: append(encodeBlockDeltas("thinking_delta", "thinking", splitWords(resp.thinking)...),
				encodeBlockDeltas("signature_delta", "signature", signature)...),
		})
	}
	if resp.text != "" {
		blocks = append(blocks, block{
			complete: `{"type":"text","text":` + quote(resp.text) + `}`,
			start:    `{"type":"text","text":""}`,
			deltas:   encodeBlockDeltas("text_delta", "text", splitWords(resp.text)...),
		})
	}
	for _, call := range resp.calls {
		head := fmt.Sprintf(`{"type":"tool_use","id":%s,"name":%s,"input":`, quote(call.ID), quote(call.Name))
		blocks = append(blocks, block{
			complete: head + call.Arguments + "}", start: head + "{}}", opening: content,
			deltas: encodeBlockDeltas("input_json_delta", "partial_json", splitArguments(call.Arguments)...),
		})
	}
	return blocks
}

func encodeBlockDeltas(kind, field string, pieces ...string) []string {
	deltas := make([]string, len(pieces))
	for i, piece := range pieces {
		deltas[i] = fmt.Sprintf(`{"type":%q,%q:%s}`, kind, field, quote(piece))
	}
	return deltas
}

func encodeMessagesBody(resp response) string {
	var blocks []string
	for _, block := range buildMessagesBlocks(resp) {
		blocks = append(blocks, block.complete)
	}
	return encodeMessage(resp, blocks, encodeMessagesStop(resp), resp.usage.Output)
}

func encodeMessagesEvents(resp response) []event {
	var events []event
	add := func(phase phase, name, members string, args ...any) {
		// Anthropic pads its events with spaces.
		events = append(events, event{phase, name, fmt.Sprintf(`{"type":%q%s   }`, name, fmt.Sprintf(members, args...))})
	}
	add(framing, "message_start", `,"message":%s`, encodeMessage(resp, nil, "null", 1))
	for i, block := range buildMessagesBlocks(resp) {
		add(block.opening, "content_block_start", `,"index":%d,"content_block":%s`, i, block.start)
		if i == 0 {
			add(framing, "ping", "")
		}
		for _, delta := range block.deltas {
			add(content, "content_block_delta", `,"index":%d,"delta":%s`, i, delta)
		}
		add(framing, "content_block_stop", `,"index":%d`, i)
	}
	add(closing, "message_delta", `,"delta":{"stop_reason":%s,"stop_sequence":null},"usage":%s`,
		encodeMessagesStop(resp), encodeMessagesUsage(resp.usage, resp.usage.Output))
	add(closing, "message_stop", "")
	return events
}

func encodeMessage(resp response, blocks []string, stop string, output int) string {
	return fmt.Sprintf(`{"model":%s,"id":%q,"type":"message","role":"assistant","content":%s,"stop_reason":%s,"stop_sequence":null,"usage":%s}`,
		quote(resp.request.Model), resp.formatID("msg_", 0), encodeArray(blocks), stop, encodeMessagesUsage(resp.usage, output))
}

func encodeMessagesStop(resp response) string {
	return quote(resp.selectStopReason("end_turn", "tool_use", "max_tokens", "refusal"))
}

func encodeMessagesUsage(u Usage, output int) string {
	return fmt.Sprintf(`{"input_tokens":%d,"cache_creation_input_tokens":0,"cache_read_input_tokens":%d,"output_tokens":%d,"service_tier":"standard"}`,
		u.Input-u.Cached, u.Cached, output)
}
