package fakeprovider

import "fmt"

// responseWriter builds a response's output items and the events that stream them.
type responseWriter struct {
	response
	items  []string
	events []event
}

func encodeResponsesBody(resp response) string {
	_, body := writeResponse(resp)
	return body
}

func encodeResponsesEvents(resp response) []event {
	events, _ := writeResponse(resp)
	return events
}

func writeResponse(resp response) (events []event, body string) {
	w := responseWriter{response: resp}
	opening := encodeResponseObject(resp, "in_progress", nil, "null")
	w.addEvent(framing, "created", `"response":%s`, opening)
	w.addEvent(framing, "in_progress", `"response":%s`, opening)
	if resp.thinking != "" {
		w.writeReasoning()
	}
	if resp.text != "" {
		w.writeMessage()
	}
	for _, call := range resp.calls {
		w.writeToolCall(call)
	}
	status := resp.selectStopReason("completed", "completed", "incomplete", "incomplete")
	body = encodeResponseObject(resp, status, w.items, "null")
	w.addEvent(closing, status, `"response":%s`, body)
	return w.events, body
}

func (w *responseWriter) addEvent(phase phase, name, members string, args ...any) {
	name = "response." + name
	data := fmt.Sprintf(`{"type":%q,%s,"sequence_number":%d}`, name, fmt.Sprintf(members, args...), len(w.events))
	w.events = append(w.events, event{phase, name, data})
}

// openItem starts an item, and returns the members that locate an event in it.
func (w *responseWriter) openItem(phase phase, id, members string) string {
	w.addEvent(phase, "output_item.added", `"item":{"id":%q,%s},"output_index":%d`, id, members, len(w.items))
	return fmt.Sprintf(`"item_id":%q,"output_index":%d`, id, len(w.items))
}

func (w *responseWriter) closeItem(id, members string) {
	item := fmt.Sprintf(`{"id":%q,%s}`, id, members)
	w.addEvent(framing, "output_item.done", `"item":%s,"output_index":%d`, item, len(w.items))
	w.items = append(w.items, item)
}

func (w *responseWriter) writeReasoning() {
	id := w.formatID("rs_", len(w.items))
	part := `{"type":"summary_text","text":` + quote(w.thinking) + `}`
	location := w.openItem(framing, id, `"type":"reasoning","summary":[]`) + `,"summary_index":0`
	w.addEvent(framing, "reasoning_summary_part.added", `%s,"part":{"type":"summary_text","text":""}`, location)
	for _, word := range splitWords(w.thinking) {
		w.addEvent(content, "reasoning_summary_text.delta", `"delta":%s,%s`, quote(word), location)
	}
	w.addEvent(framing, "reasoning_summary_text.done", `%s,"text":%s`, location, quote(w.thinking))
	w.addEvent(framing, "reasoning_summary_part.done", `%s,"part":%s`, location, part)
	w.closeItem(id, fmt.Sprintf(`"type":"reasoning","encrypted_content":%q,"summary":[%s]`, w.issuer.sign("reasoning"), part))
}

func (w *responseWriter) writeMessage() {
	const part = `{"type":"output_text","annotations":[],"logprobs":[],"text":%s}`
	id := w.formatID("msg_", len(w.items))
	location := w.openItem(framing, id, `"type":"message","status":"in_progress","content":[],"role":"assistant"`) + `,"content_index":0`
	w.addEvent(framing, "content_part.added", `%s,"part":`+part, location, `""`)
	for _, word := range splitWords(w.text) {
		w.addEvent(content, "output_text.delta", `"delta":%s,%s,"logprobs":[],"obfuscation":"Xq3vT9bLm2"`, quote(word), location)
	}
	w.addEvent(framing, "output_text.done", `%s,"logprobs":[],"text":%s`, location, quote(w.text))
	w.addEvent(framing, "content_part.done", `%s,"part":`+part, location, quote(w.text))
	w.closeItem(id, fmt.Sprintf(`"type":"message","status":"completed","content":[`+part+`],"role":"assistant"`, quote(w.text)))
}

func (w *responseWriter) writeToolCall(call ToolCall) {
	kind, idPrefix, field, value := "function_call", "fc_", "arguments", call.Arguments
	if call.Input != "" {
		kind, idPrefix, field, value = "custom_tool_call", "ctc_", "input", call.Input
	}
	encodeMembers := func(status, value string) string {
		members := fmt.Sprintf(`"type":%q,"status":%q,%q:%s,"call_id":%s,"name":%s`, kind, status, field, quote(value), quote(call.ID), quote(call.Name))
		if call.Namespace != "" {
			members += `,"namespace":` + quote(call.Namespace)
		}
		return members
	}
	id := w.formatID(idPrefix, len(w.items))
	location := w.openItem(content, id, encodeMembers("in_progress", ""))
	for _, fragment := range splitArguments(value) {
		w.addEvent(content, kind+"_"+field+".delta", `"delta":%s,%s`, quote(fragment), location)
	}
	w.addEvent(framing, kind+"_"+field+".done", `%q:%s,%s`, field, quote(value), location)
	w.closeItem(id, encodeMembers("completed", value))
}

func encodeResponseObject(resp response, status string, items []string, failure string) string {
	incomplete, usage := "null", "null"
	if status == "incomplete" {
		incomplete = fmt.Sprintf(`{"reason":%q}`, resp.selectStopReason("", "", "max_output_tokens", "content_filter"))
	}
	if u := resp.usage; status == "completed" || status == "incomplete" {
		usage = fmt.Sprintf(`{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d},"output_tokens":%d,`+
			`"output_tokens_details":{"reasoning_tokens":%d},"total_tokens":%d}`, u.Input, u.Cached, u.Output, u.Reasoning, u.Input+u.Output)
	}
	return fmt.Sprintf(`{"id":%q,"object":"response","created_at":%d,"status":%q,"background":false,"error":%s,"incomplete_details":%s,`+
		`"instructions":null,"max_output_tokens":null,"model":%s,"output":%s,"parallel_tool_calls":true,"previous_response_id":null,`+
		`"reasoning":{"effort":null,"summary":null},"service_tier":"default","store":%t,"temperature":1.0,"text":{"format":{"type":"text"}},`+
		`"tool_choice":"auto","tools":[],"top_p":1.0,"truncation":"disabled","usage":%s,"user":null,"metadata":{}}`,
		resp.formatID("resp_", 0), created, status, failure, incomplete, quote(resp.request.Model), encodeArray(items), resp.request.Get("store").Raw != "false", usage)
}
