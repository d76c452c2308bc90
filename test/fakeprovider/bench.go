package fakeprovider

import (
	"bytes"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Bench describes a provider that costs as little as it can: it drains each request unchecked, and
// responds with bytes rendered once.
type Bench struct {
	// Tokens is the number of token events in a stream.
	Tokens int
	// Flush is the number of them that are sent at a time.
	Flush int
	// Interval passes between flushes, to keep streams open.
	Interval time.Duration
}

type rendered struct {
	body    []byte
	batches [][]byte
}

// Handler streams to a request that contains `"stream":true` (a space may follow the colon), or that
// uses Gemini's streaming path.
func (b Bench) Handler() http.Handler {
	responses := map[API]rendered{}
	for api := range encoders {
		responses[api] = b.render(api)
	}
	buffers := sync.Pool{New: func() any { return new(bytes.Buffer) }}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := buffers.Get().(*bytes.Buffer)
		body.Reset()
		_, _ = body.ReadFrom(r.Body)
		streamed := isStreamRequest(body.Bytes()) || strings.HasSuffix(r.URL.Path, ":streamGenerateContent")
		buffers.Put(body)

		output := responses[detectAPI(r)]
		if streamed {
			b.sendBatches(w, r, output.batches)
			return
		}
		w.Header().Set("Content-Type", jsonType)
		w.Header().Set("Content-Length", strconv.Itoa(len(output.body)))
		_, _ = w.Write(output.body)
	})
}

func isStreamRequest(body []byte) bool {
	_, rest, _ := bytes.Cut(body, []byte(`stream":`))
	return bytes.HasPrefix(bytes.TrimLeft(rest, " "), []byte("true"))
}

func (b Bench) sendBatches(w http.ResponseWriter, r *http.Request, batches [][]byte) {
	w.Header().Set("Content-Type", streamType)
	controller := http.NewResponseController(w)
	for i, batch := range batches {
		if i > 0 && b.Interval > 0 {
			select {
			case <-time.After(b.Interval):
			case <-r.Context().Done():
				return
			}
		}
		_, _ = w.Write(batch)
		_ = controller.Flush()
	}
}

func (b Bench) render(api API) rendered {
	provider, enc := New(Options{Name: "bench"}), encoders[api]
	request := &Request{API: api, Model: "bench-model", Body: `{"input":"text","stream_options":{"include_usage":true}}`}
	output := rendered{body: []byte(enc.body(provider.buildResponse(request, Step{}, 1)))}
	if enc.events == nil {
		return output
	}
	var batch []byte
	tokens := 0
	for _, e := range enc.events(provider.buildResponse(request, Step{Text: strings.Repeat("token ", b.Tokens)}, 1)) {
		if e.phase == content {
			if tokens > 0 && tokens%max(b.Flush, 1) == 0 {
				output.batches, batch = append(output.batches, batch), nil
			}
			tokens++
		}
		batch = append(batch, e.encode(api)...)
	}
	output.batches = append(output.batches, batch)
	return output
}
