package sidecartest

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/llm-resilience/operator/test/fakeprovider"
)

// CallResult is what an SDK returned for a call, and what was sent and received for it.
type CallResult struct {
	// Err is what the SDK returned. The text of a stream that failed is kept.
	Err       error
	Text      string
	ToolCalls []fakeprovider.ToolCall
	Vector    []float32
	// ID and Stop are the API's own; Stop is a response's status.
	ID, Stop, Model string
	// Usage counts as the fake provider does, whatever the API.
	Usage fakeprovider.Usage

	// Requests counts what the SDK sent, its own retries included. The rest describes the last one.
	Requests int
	Sent     string
	Status   int
	Header   http.Header
	Trailer  http.Header
	Body     string
	// ConnectionErr is set if the connection failed before the body's proper end.
	ConnectionErr error

	// Duration runs until the SDK returned, and TimeToHeaders until the response began.
	Duration, TimeToHeaders time.Duration
	// MaxIdle is the longest time for which the caller received no byte.
	MaxIdle time.Duration
}

// Outcome is the final X-LLM-Resilience-Outcome, from the trailers or else the headers.
func (r CallResult) Outcome() string { return r.getFinalHeader("Outcome") }

// Target is the final X-LLM-Resilience-Target.
func (r CallResult) Target() string { return r.getFinalHeader("Target") }

// Errors is the final X-LLM-Resilience-Errors.
func (r CallResult) Errors() string { return r.getFinalHeader("Errors") }

// Attempts is the final X-LLM-Resilience-Attempts, or -1 if there is none.
func (r CallResult) Attempts() int {
	attempts, err := strconv.Atoi(r.getFinalHeader("Attempts"))
	if err != nil {
		return -1
	}
	return attempts
}

func (r CallResult) getFinalHeader(name string) string {
	name = "X-LLM-Resilience-" + name
	return cmp.Or(r.Trailer.Get(name), r.Header.Get(name))
}

func (r CallResult) String() string {
	return fmt.Sprintf("status %d after %v, outcome %q, target %q, attempts %d, errors %q, text %.200q, error %.400v",
		r.Status, r.Duration, r.Outcome(), r.Target(), r.Attempts(), r.Errors(), r.Text, fmt.Sprint(r.Err))
}
