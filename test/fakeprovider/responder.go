package fakeprovider

import (
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"slices"
	"time"
)

const (
	jsonType   = "application/json"
	streamType = "text/event-stream; charset=utf-8"
	forever    = Duration(math.MaxInt64)
)

// responder executes one step for one caller.
type responder struct {
	w          http.ResponseWriter
	ctx        context.Context //nolint:containedctx // A responder lives as long as its request.
	request    *Request
	step       Step
	gzipWriter *gzip.Writer
	// ping is empty until a stream has begun.
	ping string
}

func (r *responder) send(resp response) {
	step, enc := r.step, encoders[r.request.API]
	streamed := r.request.Stream && enc.events != nil
	r.sleep(step.Delay)
	r.setRequestID(resp)
	switch {
	case step.Fault == Reset:
		r.reset()
	case step.Fault == Silence:
		r.sleep(forever)
	case step.Fault == HTML:
		status := cmp.Or(step.Status, http.StatusBadGateway)
		r.sendBody(status, "text/html", fmt.Sprintf("<html>\r\n<body><h1>%d %s</h1></body>\r\n</html>\r\n", status, http.StatusText(status)))
	case step.Raw != nil:
		r.sendBody(cmp.Or(step.Status, http.StatusOK), step.Raw.ContentType, step.Raw.Body)
	case r.request.API == Gemini && step.Error == ContentPolicy && streamed:
		r.sendBody(http.StatusOK, streamType, event{data: geminiBlocked}.encode(Gemini))
	case r.request.API == Gemini && step.Error == ContentPolicy:
		r.sendBody(http.StatusOK, jsonType, geminiBlocked)
	case streamed && (step.getCause() == "" || step.Fault == ErrorEvent):
		r.sendStream(resp, enc)
	case step.getCause() != "":
		step.setRetryAfter(r.w.Header(), r.request)
		r.sendBody(step.getVendorError(r.request).status, jsonType, step.encodeErrorBody(resp))
	default:
		r.sendBody(http.StatusOK, jsonType, enc.body(resp))
	}
	if r.gzipWriter != nil {
		_ = r.gzipWriter.Close()
	}
}

func (r *responder) sendBody(status int, contentType, body string) {
	r.writeHeader(status, contentType)
	r.sleep(r.step.FirstToken)
	switch half := body[:len(body)/2]; r.step.Fault {
	case Cut:
		r.write(half)
		r.abort()
	case Truncate:
		r.write(half)
	case Corrupt:
		r.write(half + "\x00\"}{" + body[len(half):len(body)*3/4])
	case Stall:
		r.write(half)
		r.sleep(forever)
	case Drip:
		r.writeForever(" ")
	default:
		for raw := r.step.Raw; raw != nil && 0 < raw.Chunk && raw.Chunk < len(body); body = body[raw.Chunk:] {
			r.write(body[:raw.Chunk])
			r.sleep(Duration(time.Millisecond))
		}
		r.write(body)
	}
}

func (r *responder) sendStream(resp response, enc encoder) {
	events := enc.events(resp)
	if r.step.Fault == NoDone {
		events = slices.DeleteFunc(events, func(e event) bool { return e.data == chatDone })
	}
	r.writeHeader(http.StatusOK, streamType)
	r.ping = enc.ping
	r.flush()

	pause, tokens, isFaultApplied := r.step.FirstToken, 0, false
	for i, e := range events {
		if e.phase == content || e.phase == closing && !isFaultApplied {
			r.sleep(pause)
			pause = r.step.Interval
		}
		if !isFaultApplied && (e.phase == closing || e.phase == content && tokens == r.step.After) {
			if isFaultApplied = true; r.applyFault(resp, &e, i) {
				return
			}
		}
		if e.phase == content {
			tokens++
		}
		r.write(e.encode(r.request.API))
		r.flush()
	}
}

// applyFault applies the step's fault instead of the next event, and reports whether that ends the stream.
func (r *responder) applyFault(resp response, next *event, sent int) bool {
	switch r.step.Fault {
	case Cut:
		r.abort()
	case Truncate:
	case Stall:
		r.sleep(forever)
	case ErrorEvent:
		r.write(r.step.encodeErrorEvents(resp, sent))
	case Drip:
		// The next event may be the one that ends the response, so the token comes from another.
		resp.text, resp.thinking = "and on", ""
		events := encoders[r.request.API].events(resp)
		r.writeForever(events[slices.IndexFunc(events, func(e event) bool { return e.phase == content })].encode(r.request.API))
	case Corrupt:
		next.data = next.data[:len(next.data)/2]
		return false
	default:
		return false
	}
	return true
}

func (r *responder) writeForever(text string) {
	for {
		r.write(text)
		r.sleep(cmp.Or(r.step.Interval, Seconds(1)))
	}
}

func (r *responder) setRequestID(resp response) {
	name := "X-Request-Id"
	if r.request.API == Messages {
		name = "Request-Id"
	}
	r.w.Header().Set(name, resp.formatID("req_", 0))
}

func (r *responder) writeHeader(status int, contentType string) {
	header := r.w.Header()
	header.Set("Content-Type", contentType)
	for name, value := range r.step.Headers {
		header.Set(name, value)
	}
	if r.step.Gzip {
		header.Set("Content-Encoding", "gzip")
		r.gzipWriter = gzip.NewWriter(r.w)
	}
	r.w.WriteHeader(status)
}

// write ignores errors: a caller that has disconnected is noticed at the next wait.
func (r *responder) write(text string) {
	if r.gzipWriter != nil {
		_, _ = io.WriteString(r.gzipWriter, text)
		return
	}
	_, _ = io.WriteString(r.w, text)
}

func (r *responder) flush() {
	if r.gzipWriter != nil {
		_ = r.gzipWriter.Flush()
	}
	_ = http.NewResponseController(r.w).Flush()
}

// sleep lets time pass, with pings if the step has them. It ends the handler if the caller disconnects.
func (r *responder) sleep(d Duration) {
	if d == 0 {
		return
	}
	if begun := r.w.Header().Get("Content-Type") != ""; begun {
		r.flush()
	}
	var pings, end <-chan time.Time
	if r.ping != "" && r.step.Ping > 0 {
		pings = time.Tick(time.Duration(r.step.Ping))
	}
	if d != forever {
		end = time.After(time.Duration(d))
	}
	for {
		select {
		case <-end:
			return
		case <-r.ctx.Done():
			panic(http.ErrAbortHandler)
		case <-pings:
			r.write(r.ping)
			r.flush()
		}
	}
}

func (r *responder) abort() {
	r.flush()
	panic(http.ErrAbortHandler)
}

// reset sends a TCP RST where it can, and otherwise closes the connection or the HTTP/2 stream.
func (r *responder) reset() {
	conn, _, err := http.NewResponseController(r.w).Hijack()
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = conn.Close()
}
