package responsesws

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/coder/websocket"

	"github.com/llm-resilience/operator/internal/sidecar/memory"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// The limits of one connection.
const (
	maxLanes            = 256
	maxStreamIDLength   = 256
	maxPendingResponses = 256
)

// ModeHeader, with the value PassthroughMode, makes the proxy relay a socket unprotected.
const (
	ModeHeader      = "X-LLM-Resilience-WebSocket"
	PassthroughMode = "passthrough"
)

const unsupportedEventMessage = "a protected WebSocket supports only response.create events: connect with the header " +
	ModeHeader + ": " + PassthroughMode + " to send others to the provider"

// connection is one client's socket.
type connection struct {
	server   *Server
	conn     *websocket.Conn
	template *http.Request
	calls    sync.WaitGroup

	mu           sync.Mutex // guards the rest, and every lane
	lanes        map[string]*lane
	pendingCount int
}

// lane is the responses with one stream_id. They run in order, and concurrently with those of other lanes.
type lane struct {
	// lastDone is closed when the lane's last queued response has ended.
	lastDone chan struct{}
	history  history
}

// readEvents returns when the connection closes. It never waits for a response, so it sees pings and disconnects.
func (c *connection) readEvents(ctx context.Context) {
	for {
		// Canceling a read would close the socket before the calls have sent their errors.
		_, reader, err := c.conn.Reader(context.WithoutCancel(ctx))
		if err != nil {
			return
		}
		message := &memory.SharedBuffer{Buffer: c.server.budget.NewBuffer()}
		for err == nil {
			err = message.ReadOnce(ctx, reader)
		}
		if !errors.Is(err, io.EOF) {
			message.Release()
			if errors.Is(err, memory.ErrBudgetExhausted) {
				// The event's lane is unknown, so only closing tells every lane.
				c.sendEvent(newNoMemoryError(), "")
				_ = c.conn.Close(websocket.StatusTryAgainLater, err.Error())
			}
			return
		}
		if reply, streamID := c.dispatchEvent(ctx, message); reply != nil {
			c.sendEvent(reply, streamID)
			message.Release()
		}
	}
}

// dispatchEvent queues a response, which then owns message, or returns the event that rejects it.
func (c *connection) dispatchEvent(ctx context.Context, message *memory.SharedBuffer) (reply rawjson.Object, streamID rawjson.Value) {
	value := rawjson.TrimValue(rawjson.View(message.Bytes()))
	if !value.IsObject() || !value.IsValid() {
		return newLocalError(http.StatusBadRequest, "invalid_json", "", "the event is not a JSON object"), ""
	}
	event := value.Object()
	streamID = event.Get("stream_id")
	switch eventType := event.Get("type").Unescape(); {
	case eventType == "response.steer":
		return newSteerFailure(event), ""
	case eventType != "response.create":
		return newLocalError(http.StatusBadRequest, "unsupported_event", "type", unsupportedEventMessage), streamID
	case streamID != "" && (!streamID.IsString() || len(streamID.Text()) > maxStreamIDLength):
		return newLocalError(http.StatusBadRequest, "invalid_stream_id", "stream_id",
			fmt.Sprintf("stream_id must be a string of at most %d bytes", maxStreamIDLength)), ""
	case event.Get("background").IsTrue():
		return newLocalError(http.StatusBadRequest, "unsupported_parameter", "background", "background is not supported over WebSocket"), streamID
	}
	return c.queueResponse(ctx, &response{connection: c, message: message, event: event, streamID: streamID}), streamID
}

// queueResponse runs r after the earlier responses of its lane, or returns the event that rejects it.
func (c *connection) queueResponse(ctx context.Context, r *response) rawjson.Object {
	c.mu.Lock()
	defer c.mu.Unlock()
	name := r.streamID.Unescape()
	switch r.lane = c.lanes[name]; {
	case c.pendingCount == maxPendingResponses:
		return newLocalError(http.StatusTooManyRequests, "too_many_pending_responses", "",
			fmt.Sprintf("the connection already has %d pending responses", maxPendingResponses))
	case r.lane == nil && len(c.lanes) == maxLanes:
		return newLocalError(http.StatusBadRequest, "websocket_stream_limit_reached", "stream_id",
			fmt.Sprintf("the connection already has %d values of stream_id: reuse one, or open another connection", maxLanes))
	case r.lane == nil:
		r.lane = &lane{}
		c.lanes[strings.Clone(name)] = r.lane
	}
	previousDone, done := r.lane.lastDone, make(chan struct{})
	r.lane.lastDone = done
	c.pendingCount++
	c.calls.Go(func() {
		if previousDone != nil {
			<-previousDone
		}
		r.serveResponse(ctx)
		r.message.Release()
		close(done)
		c.mu.Lock()
		c.pendingCount--
		c.mu.Unlock()
		c.closeIfDrained()
	})
	return nil
}

func (c *connection) closeIfDrained() {
	c.mu.Lock()
	isDrained := c.pendingCount == 0 && c.server.draining.Err() != nil
	c.mu.Unlock()
	if isDrained {
		_ = c.conn.Close(websocket.StatusGoingAway, "the sidecar is shutting down")
	}
}

// sendEvent sends an event on a lane. If that fails the socket is closed, and readEvents returns.
func (c *connection) sendEvent(event rawjson.Object, streamID rawjson.Value) {
	if streamID != "" {
		event = event.With("stream_id", streamID)
	}
	_ = c.sendText(event.Value())
}

func (c *connection) sendText(event rawjson.Value) error {
	return c.conn.Write(context.Background(), websocket.MessageText, []byte(event))
}
