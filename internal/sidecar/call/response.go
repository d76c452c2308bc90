package call

import "net/http"

// Response is a success from a target, in the caller's format.
type Response struct {
	FrameReader

	Attempt *Attempt
	Status  int
	Header  http.Header
	// Stream is set if the frames are server-sent events.
	Stream bool
}

// FrameReader yields the body of a response.
type FrameReader interface {
	// Next waits for more of the body. It is not called again after a last frame or a failure.
	Next() (Frame, *Failure)
	// Close discards the remaining frames, and cancels the request upstream.
	Close()
}

// Frame is a validated part of a response: a non-streaming body, or the events of one read.
type Frame struct {
	// Data is valid until the next use of its FrameReader. It is empty if the bytes read complete no event.
	Data []byte
	// Started is set from the provider's first token on, whether or not the caller gets that.
	Started bool
	// HasContent is set from the first nonempty delta in Data on.
	HasContent bool
	// Complete is set once the response is complete, though its usage or terminator may follow.
	Complete bool
	// Terminated is set once nothing of value can follow.
	Terminated bool
	Last       bool
}

// NewBodyReader returns a body in memory as one frame.
func NewBodyReader(body []byte) FrameReader { return bodyReader(body) }

type bodyReader []byte

func (r bodyReader) Next() (Frame, *Failure) {
	return Frame{Data: r, Started: true, HasContent: true, Complete: true, Terminated: true, Last: true}, nil
}

func (bodyReader) Close() {}

// NewContentTypeHeader is the header of a body that the sidecar wrote itself.
func NewContentTypeHeader(stream bool) http.Header {
	if stream {
		return http.Header{"Content-Type": {"text/event-stream"}}
	}
	return http.Header{"Content-Type": {"application/json"}}
}
