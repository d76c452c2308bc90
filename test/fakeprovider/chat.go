package fakeprovider

import (
	"cmp"
	"fmt"
)

const (
	chatDone      = "[DONE]"
	azurePreamble = `{"choices":[],"created":0,"id":"","model":"","object":"","prompt_filter_results":[{"prompt_index":0,"content_filter_results":{}}]}`
)

func encodeChatBody(resp response) string {
	text := quote(resp.text)
	if resp.text == "" && len(resp.calls) > 0 {
		text = "null"
	}
	message := `"role":"assistant","content":` + text + `,"refusal":null,"annotations":[]`
	if resp.compatible && resp.thinking != "" {
		message += `,"reasoning_content":` + quote(resp.thinking)
	}
	var calls []string
	for _, call := range resp.calls {
		calls = append(calls, "{"+encodeChatCall(call, call.Arguments)+"}")
	}
	if len(calls) > 0 {
		message += `,"tool_calls":` + encodeArray(calls)
	}
	return fmt.Sprintf(`{%s,"choices":[{"index":0,"message":{%s},"logprobs":null,"finish_reason":%q}],"usage":%s}`,
		encodeChatHead(resp, "chat.completion"), message, getChatFinishReason(resp), encodeChatUsage(resp.usage))
}

func encodeChatEvents(resp response) []event {
	head, withUsage := encodeChatHead(resp, "chat.completion.chunk"), resp.request.Get("stream_options.include_usage").Bool()
	tail := `"obfuscation":"Xq3vT"`
	if withUsage {
		tail = `"usage":null,` + tail
	}
	var events []event
	add := func(phase phase, delta, finish string) {
		events = append(events, event{phase: phase, data: fmt.Sprintf(
			`{%s,"choices":[{"index":0,"delta":{%s},"logprobs":null,"finish_reason":%s}],%s}`, head, delta, cmp.Or(finish, "null"), tail)})
	}

	if resp.request.azure {
		events = append(events, event{data: azurePreamble})
	}
	add(framing, `"role":"assistant","content":"","refusal":null`, "")
	if resp.compatible {
		for _, word := range splitWords(resp.thinking) {
			add(content, `"reasoning_content":`+quote(word), "")
		}
	}
	for _, word := range splitWords(resp.text) {
		add(content, `"content":`+quote(word), "")
	}
	for i, call := range resp.calls {
		add(content, fmt.Sprintf(`"tool_calls":[{"index":%d,%s}]`, i, encodeChatCall(call, "")), "")
		for _, fragment := range splitArguments(call.Arguments) {
			add(content, fmt.Sprintf(`"tool_calls":[{"index":%d,"function":{"arguments":%s}}]`, i, quote(fragment)), "")
		}
	}
	add(closing, "", quote(getChatFinishReason(resp)))
	if withUsage {
		events = append(events, event{phase: closing, data: fmt.Sprintf(`{%s,"choices":[],"usage":%s}`, head, encodeChatUsage(resp.usage))})
	}
	return append(events, event{phase: closing, data: chatDone})
}

func encodeChatHead(resp response, object string) string {
	return fmt.Sprintf(`"id":%q,"object":%q,"created":%d,"model":%s,"service_tier":"default","system_fingerprint":"fp_%s"`,
		resp.formatID("chatcmpl-", 0), object, created, quote(resp.request.Model), resp.issuer.getFingerprint())
}

func encodeChatCall(call ToolCall, arguments string) string {
	return fmt.Sprintf(`"id":%s,"type":"function","function":{"name":%s,"arguments":%s}`, quote(call.ID), quote(call.Name), quote(arguments))
}

func getChatFinishReason(resp response) string {
	return resp.selectStopReason("stop", "tool_calls", "length", "content_filter")
}

func encodeChatUsage(u Usage) string {
	return fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,`+
		`"prompt_tokens_details":{"cached_tokens":%d,"audio_tokens":0},"completion_tokens_details":{"reasoning_tokens":%d,"audio_tokens":0}}`,
		u.Input, u.Output, u.Input+u.Output, u.Cached, u.Reasoning)
}
