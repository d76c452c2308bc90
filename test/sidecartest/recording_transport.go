package sidecartest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/sjson"
)

// recordingTransport wraps an SDK's transport, and records in a CallResult what the SDK does not expose.
type recordingTransport struct {
	next   http.RoundTripper
	prompt Prompt

	// ctx outlives the SDK's own, so that the end of a body can be read after the SDK has returned.
	ctx             context.Context
	result          *CallResult
	response        *http.Response
	body            strings.Builder
	start, lastByte time.Time
}

func (t *recordingTransport) begin(ctx context.Context, result *CallResult) {
	t.ctx, t.result, t.start = ctx, result, time.Now()
}

func (t *recordingTransport) end() {
	t.result.Duration = time.Since(t.start)
	t.drain()
}

func (t *recordingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	t.drain()
	request, err := t.applyOverrides(request)
	if err != nil {
		return nil, err
	}
	t.result.Requests++
	t.lastByte = time.Now()
	if t.response, err = t.next.RoundTrip(request); err != nil {
		return nil, err
	}
	t.recordActivity()
	t.result.Status, t.result.Header, t.result.TimeToHeaders = t.response.StatusCode, t.response.Header, time.Since(t.start)
	recorded := *t.response
	recorded.Body = io.NopCloser(t)
	return &recorded, nil
}

func (t *recordingTransport) applyOverrides(request *http.Request) (*http.Request, error) {
	body, err := io.ReadAll(request.Body)
	for path, value := range t.prompt.Set {
		if err == nil {
			body, err = sjson.SetRawBytes(body, path, []byte(value))
		}
	}
	request = request.Clone(t.ctx)
	request.URL.Scheme = "http"
	request.Body, request.GetBody, request.ContentLength = io.NopCloser(bytes.NewReader(body)), nil, int64(len(body))
	for name, value := range t.prompt.Header {
		if request.Header.Del(name); value != "" {
			request.Header.Set(name, value)
		}
	}
	t.result.Sent = string(body)
	return request, err
}

func (t *recordingTransport) Read(p []byte) (int, error) {
	n, err := t.response.Body.Read(p)
	t.body.Write(p[:n])
	t.recordActivity()
	if err != nil && !errors.Is(err, io.EOF) {
		t.result.ConnectionErr = err
	}
	return n, err
}

func (t *recordingTransport) recordActivity() {
	t.result.MaxIdle, t.lastByte = max(t.result.MaxIdle, time.Since(t.lastByte)), time.Now()
}

func (t *recordingTransport) drain() {
	if t.response == nil {
		return
	}
	_, _ = io.Copy(io.Discard, t)
	_ = t.response.Body.Close()
	t.result.Body, t.result.Trailer = t.body.String(), t.response.Trailer
	t.response = nil
	t.body.Reset()
}
