package responsesws

import (
	"context"
	"log/slog"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/llm-resilience/operator/internal/sidecar/call"
	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/memory"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// response is one response.create event. Its values are views of message.
type response struct {
	connection *connection
	lane       *lane
	message    *memory.SharedBuffer
	event      rawjson.Object
	streamID   rawjson.Value
	previous   history
}

// serveResponse sends the events of the response, of which exactly one, the last, is terminal.
func (r *response) serveResponse(ctx context.Context) {
	c := r.connection
	var isFound bool
	switch r.previous, isFound = c.findHistory(r.event.Get("previous_response_id")); {
	case ctx.Err() != nil || c.server.draining.Err() != nil:
		c.sendEvent(newLocalError(http.StatusServiceUnavailable, "server_error", "", call.ErrShutdown.Error()), r.streamID)
	case !isFound:
		c.sendEvent(newLocalError(http.StatusBadRequest, "previous_response_not_found", "previous_response_id",
			"the history of previous_response_id is not available: send the whole conversation as input"), r.streamID)
	case r.event.Get("generate") == "false":
		r.serveWarmUp()
	default:
		r.serveCall(ctx)
	}
}

// serveWarmUp keeps the input for the next response, and calls no provider.
func (r *response) serveWarmUp() {
	id := ir.GenerateID("resp")
	r.saveHistory(string(id), nil, false)
	for index, stage := range [...][2]rawjson.Text{{"created", "in_progress"}, {"completed", "completed"}} {
		var event rawjson.Writer
		event.Write(`{"type":"response.$","sequence_number":$,"response":{"id":"$","object":"response","created_at":$,"status":"$",`+
			`"model":"$","output":[],"error":null,"incomplete_details":null,"usage":{"input_tokens":0,"output_tokens":0,"total_tokens":0,`+
			`"input_tokens_details":{"cached_tokens":0},"output_tokens_details":{"reasoning_tokens":0}}}}`,
			stage[0], index, id, int(time.Now().Unix()), stage[1], r.event.Get("model").Text())
		r.connection.sendEvent(rawjson.NewValue(event.Bytes()).Object(), r.streamID)
	}
}

func (r *response) serveCall(ctx context.Context) {
	c := r.connection
	writer := newEventWriter(ctx, c, r.streamID)
	defer writer.releaseBuffers()
	request := c.template.Clone(ctx)
	pieces := r.buildBody()
	for _, piece := range pieces {
		request.ContentLength += int64(len(piece))
	}
	request.Body = r.message.NewReader(pieces)
	callHandler(c.server.handler, writer, request)
	_ = request.Body.Close()

	terminal := writer.buildTerminalEvent()
	if eventType := terminal.Get("type"); eventType == `"response.completed"` || eventType == `"response.incomplete"` {
		result := terminal.Get("response").Object()
		id := result.Get("id").Unescape()
		isStored := r.event.Get("store") != "false" && result.Get("store") != "false" && !ir.IsGeneratedID(id)
		r.saveHistory(id, writer.listOutputItems(result), isStored)
	}
	c.sendEvent(terminal, r.streamID)
}

// callHandler recovers from a panic as net/http does. The response then lacks its terminal event, and gets an error.
func callHandler(handler http.Handler, w http.ResponseWriter, request *http.Request) {
	defer func() {
		if cause := recover(); cause != nil && cause != any(http.ErrAbortHandler) {
			slog.Error("panic in a WebSocket call", "cause", cause, "stack", string(debug.Stack()))
		}
	}()
	handler.ServeHTTP(w, request)
}

// buildBody returns the HTTP request's body, in which the history replaces previous_response_id.
func (r *response) buildBody() [][]byte {
	members := slices.Clone(r.event).Without("type", "stream_id", "generate", "stream", "previous_response_id")
	var body rawjson.Writer
	body.Write(`{"stream":true`)
	body.WriteMember("previous_response_id", r.previous.baseID)
	if len(r.previous.items) > 0 {
		members = members.Without("input")
		body.WriteItem(`"input":[`)
		for _, item := range slices.Concat(r.previous.items, r.listInputItems()) {
			body.WriteItem("$", item)
		}
		body.Write("]")
	}
	for _, member := range members {
		body.WriteMember(rawjson.Quote(member.Name), member.Value)
	}
	body.Write("}")
	return body.Pieces()
}

func (r *response) listInputItems() []rawjson.Value {
	input := r.event.Get("input")
	if input.IsString() {
		return []rawjson.Value{`{"role":"user","content":` + input + `}`}
	}
	return slices.Collect(input.OneOrMany())
}

func (r *response) saveHistory(responseID string, output []rawjson.Value, isStored bool) {
	next := history{responseID: strings.Clone(responseID), baseID: r.previous.baseID, items: r.previous.items, isStored: isStored}
	// The earlier items of a conversation object are at the provider.
	next.isLost = r.event.Get("conversation") != "" || !isStored && slices.ContainsFunc(output, requiresStorage)
	r.connection.replaceHistory(r.lane, next, append(r.listInputItems(), output...))
}
