package fakeprovider

import "fmt"

func encodeGeminiBody(resp response) string {
	var parts []string
	if resp.thinking != "" {
		parts = append(parts, encodeGeminiThought(resp.thinking))
	}
	if resp.text != "" {
		parts = append(parts, encodeGeminiText(resp.text))
	}
	return encodeGeminiChunk(resp, append(parts, encodeGeminiCalls(resp)...), true)
}

// encodeGeminiEvents has no terminator to send: the last part comes with the finish reason.
func encodeGeminiEvents(resp response) []event {
	var parts []string
	for _, word := range splitWords(resp.thinking) {
		parts = append(parts, encodeGeminiThought(word))
	}
	for _, word := range splitWords(resp.text) {
		parts = append(parts, encodeGeminiText(word))
	}
	parts = append(parts, encodeGeminiCalls(resp)...)

	var events []event
	for ; len(parts) > 1; parts = parts[1:] {
		events = append(events, event{phase: content, data: encodeGeminiChunk(resp, parts[:1], false)})
	}
	return append(events, event{phase: closing, data: encodeGeminiChunk(resp, parts, true)})
}

func encodeGeminiText(text string) string { return `{"text": ` + quote(text) + `}` }

func encodeGeminiThought(text string) string { return `{"text": ` + quote(text) + `,"thought": true}` }

// encodeGeminiCalls signs the first call of a turn, as thinking models do.
func encodeGeminiCalls(resp response) []string {
	var parts []string
	for i, call := range resp.calls {
		id, signature := "", ""
		if call.ID != "" {
			id = `,"id": ` + quote(call.ID)
		}
		if i == 0 && (resp.thinking != "" || parseGeminiVersion(resp.request.Model) >= 3) {
			signature = `,"thoughtSignature": ` + quote(resp.issuer.sign("thought"))
		}
		parts = append(parts, fmt.Sprintf(`{"functionCall": {"name": %s,"args": %s%s}%s}`, quote(call.Name), call.Arguments, id, signature))
	}
	return parts
}

func encodeGeminiChunk(resp response, parts []string, last bool) string {
	u, finish := resp.usage, ""
	usage := fmt.Sprintf(`"promptTokenCount": %d,"totalTokenCount": %[1]d`, u.Input)
	if last {
		finish = fmt.Sprintf(`,"finishReason": %q`, resp.selectStopReason("STOP", "STOP", "MAX_TOKENS", "SAFETY"))
		usage = fmt.Sprintf(`"promptTokenCount": %d,"candidatesTokenCount": %d,"totalTokenCount": %d,"cachedContentTokenCount": %d,"thoughtsTokenCount": %d`,
			u.Input, u.Output-u.Reasoning, u.Input+u.Output, u.Cached, u.Reasoning)
	}
	members := `"role": "model"`
	if len(parts) > 0 {
		members = `"parts": ` + encodeArray(parts) + "," + members
	}
	return fmt.Sprintf(`{"candidates": [{"content": {%s}%s,"index": 0}],"usageMetadata": {%s,"promptTokensDetails": [{"modality": "TEXT","tokenCount": %d}]},`+
		`"modelVersion": %s,"responseId": %q}`, members, finish, usage, u.Input, quote(resp.request.Model), resp.formatID("", 0))
}
