package scenarios_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	fake "github.com/llm-resilience/operator/test/fakeprovider"
	"github.com/llm-resilience/operator/test/sidecartest"
)

func TestDeepNesting_IsRejectedWithoutAffectingOtherCalls(t *testing.T) {
	nest := strings.Repeat("[", 2_000_000) + strings.Repeat("]", 2_000_000)
	forEachCall(t, func(f *fixture) {
		f.startSidecar(f.formatSingleProvider(), noRetries)
		sent, target := f.sendRequest().Sent, f.a.Last()

		r := f.sendRaw(http.MethodPost, target.Path+"?"+target.Query, `{"tools":`+nest+","+sent[1:])
		f.expectLocalError(r, 400, "deep")
		f.expectRequests(1, 0)

		deep := `{"error":` + nest + `}`
		for _, step := range []fake.Step{
			{Status: 500, Raw: &fake.Raw{ContentType: "application/json", Body: deep}},
			{Raw: &fake.Raw{ContentType: "application/json", Body: `{"choices":` + nest + `}`}},
			{Raw: &fake.Raw{ContentType: "text/event-stream", Body: "data: " + deep + "\n\n"}},
		} {
			f.a.Next(step)
			r := f.sendRaw(http.MethodPost, target.Path+"?"+target.Query, sent)
			f.expect(r.Status >= 500 && r.Outcome() == "failed", "a deep response: %v", r)
		}
		f.expectResponse(f.sendRequest(), f.a)
		f.expectNoLeaks()
	})
}

// serveEndlessBody makes A send chunk repeatedly, and returns a counter of the bytes that it has written.
func (f *fixture) serveEndlessBody(status int, header http.Header, opening string, chunk []byte) *atomic.Int64 {
	var sent atomic.Int64
	f.network.Serve("a", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		for name := range header {
			w.Header().Set(name, header.Get(name))
		}
		w.WriteHeader(status)
		_, err := io.WriteString(w, opening)
		for ; err == nil && r.Context().Err() == nil && sent.Load() < 8*smallLimit; sent.Add(int64(len(chunk))) {
			f.expect(f.sidecar.BufferedBytes() < max(f.setup.MemoryLimit, smallLimit), "%d bytes are buffered", f.sidecar.BufferedBytes())
			_, err = w.Write(chunk)
			// The fake clock moves only once the sidecar has dealt with the chunk.
			_ = http.NewResponseController(w).Flush()
			select {
			case <-time.After(time.Millisecond):
			case <-r.Context().Done():
			}
		}
	}))
	return &sent
}

func (f *fixture) getContentType() string {
	if f.stream {
		return "text/event-stream"
	}
	return "application/json"
}

func TestEndlessEvent_IsAbortedAndFallsBack(t *testing.T) {
	forEachStreaming(t, func(f *fixture) {
		sent := f.serveEndlessBody(200, http.Header{"Content-Type": {f.getContentType()}}, `data: {"x":"`, bytes.Repeat([]byte("x"), 64<<10))
		f.setup.MemoryLimit = smallLimit
		f.startSidecar(f.formatChain(), noRetries)
		f.expectResponse(f.sendRequest(), f.b)
		f.expect(sent.Load() < smallLimit, "the sidecar read %d bytes of one event", sent.Load())
		f.expectNoLeaks()
	})
}

func TestEvent_IsLimitedTo32MiBAtAnyMemoryLimit(t *testing.T) {
	runScenario(t, sidecartest.Chat, true, func(f *fixture) {
		sent := f.serveEndlessBody(200, http.Header{"Content-Type": {f.getContentType()}}, `data: {"x":"`, bytes.Repeat([]byte("x"), megabyte))
		f.setup.MemoryLimit = 1024 * megabyte
		f.startSidecar(f.formatSingleProvider(), noRetries)
		f.expectLocalError(f.sendRequest(), 502, "Malformed", "32 MiB")
		f.expect(sent.Load() <= 33*megabyte, "the sidecar read %d bytes of one event", sent.Load())
		f.expectNoLeaks()
	})
}

func TestCompressionBomb_IsAbortedAndFallsBack(t *testing.T) {
	// A gzip stream may contain any number of members. Each of these is a kilobyte, and gives a megabyte.
	var member bytes.Buffer
	gzipWriter := gzip.NewWriter(&member)
	_, _ = gzipWriter.Write(bytes.Repeat([]byte(" "), megabyte))
	_ = gzipWriter.Close()

	for _, code := range []int{200, 500} {
		for _, stream := range []bool{false, true} {
			t.Run(fmt.Sprint(code), func(t *testing.T) {
				runScenario(t, sidecartest.Chat, stream, func(f *fixture) {
					sent := f.serveEndlessBody(code, http.Header{"Content-Type": {f.getContentType()}, "Content-Encoding": {"gzip"}}, "", member.Bytes())
					f.startSidecar(f.formatChain(), noRetries)
					f.expectResponse(f.sendRequest(), f.b)
					f.expect(sent.Load() < 16*int64(member.Len()), "the sidecar read %d compressed bytes", sent.Load())
					f.expectNoLeaks()
				})
			})
		}
	}
}

func TestEmbeddings_HighlyCompressibleResponseIsFetchedUncompressed(t *testing.T) {
	runScenario(t, sidecartest.Embeddings, false, func(f *fixture) {
		zeros := &fake.Raw{ContentType: "application/json", Body: `{"data":[{"embedding":[` + strings.Repeat("0.0,", 1_000_000) + `0]}]}`}
		f.startSidecar(f.formatSingleProvider(), noRetries)
		f.a.Next(fake.Step{Raw: zeros, Gzip: true}, fake.Step{Raw: zeros})
		r := f.sendRaw(http.MethodPost, "/v1/embeddings", `{"model":"m","input":"x"}`)
		f.expect(r.Body == zeros.Body && f.a.Last().Header.Get("Accept-Encoding") == "identity", "%v", r)
	})
}
