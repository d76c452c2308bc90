package scenarios_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	fake "github.com/llm-resilience/operator/test/fakeprovider"
	"github.com/llm-resilience/operator/test/recordings"
	"github.com/llm-resilience/operator/test/sidecartest"
)

var (
	eventEnd = regexp.MustCompile(`\r?\n\r?\n`)
	// stopReason is the first sign, in any API, that a response is over.
	stopReason = regexp.MustCompile(`"(finish_reason|stop_reason|finishReason)": ?"|"response\.(completed|incomplete|failed)"`)
)

func forEachRecording(t *testing.T, section string, test func(*fixture, recordings.Exchange)) {
	exchanges := recordings.Load(t)
	for _, sdk := range []sidecartest.SDK{sidecartest.Chat, sidecartest.Responses, sidecartest.Messages, sidecartest.Gemini} {
		runScenario(t, sdk, false, func(f *fixture) {
			f.startSidecar(f.formatChainOf([]string{"{provider: a}"}), section)
			for _, exchange := range exchanges {
				if exchange.API() == sdk.API {
					f.a.Reset()
					test(f, exchange)
				}
			}
			f.expectNoLeaks()
		})
	}
}

// replayExchange sends a recorded request, at the vendor's own path if another server had a different one.
func (f *fixture) replayExchange(exchange recordings.Exchange, step fake.Step) callResult {
	path := map[fake.API]string{fake.Chat: "/v1/chat/completions", fake.Responses: "/v1/responses"}[exchange.API()]
	if path == "" {
		path = exchange.Path
	}
	if strings.HasSuffix(path, ":streamGenerateContent") {
		path += "?alt=sse"
	}
	f.a.Always(step)
	return f.sendRaw(http.MethodPost, path, string(exchange.Request))
}

func TestRecordings_PassByteForByteInOneAttempt(t *testing.T) {
	for name, test := range map[string]struct {
		section string
		chunk   int
	}{"Live": {}, "Buffered": {section: buffered}, "Live in pieces": {chunk: 61}} {
		t.Run(name, func(t *testing.T) {
			forEachRecording(t, test.section, func(f *fixture, exchange recordings.Exchange) {
				step := exchange.Step()
				step.Raw.Chunk = test.chunk
				r := f.replayExchange(exchange, step)
				f.expect(f.a.Last().Body == string(exchange.Request), "%s: the request changed", exchange.ID)
				f.expect(r.Body == exchange.Response && r.ConnectionErr == nil, "%s: the response changed: %v", exchange.ID, r)
				f.expect(r.Status == exchange.Status && r.Header.Get("Content-Type") == exchange.ContentType, "%s: %d %v", exchange.ID, r.Status, r.Header)
				attempts := 1
				if strings.Contains(exchange.Response, `"tool_use_failed"`) && strings.Contains(r.Errors(), "Malformed") {
					attempts = r.Attempts() // Bad model output is retried until commit.
				}
				f.expect(f.a.Count() == attempts && r.Attempts() == attempts, "%s: %d requests; %v", exchange.ID, f.a.Count(), r)
			})
		})
	}
}

func TestRecordings_TruncatedStreamNeverSucceeds(t *testing.T) {
	forEachRecording(t, noRetries, func(f *fixture, exchange recordings.Exchange) {
		stop := stopReason.FindStringIndex(exchange.Response)
		if !exchange.IsStreamed() || stop == nil {
			return
		}
		ends := append(eventEnd.FindAllStringIndex(exchange.Response[:stop[0]], -1), []int{0, stop[1]})
		// The opening events and the closing ones differ from each other. Those between are alike.
		for i, end := range ends {
			if i >= 6 && i < len(ends)-6 {
				continue
			}
			step := exchange.Step()
			step.Raw.Body = exchange.Response[:end[1]]
			r := f.replayExchange(exchange, step)
			lastEvent := eventEnd.Split(strings.TrimSpace(r.Body), -1)
			f.expect(r.Outcome() == "failed" && strings.Contains(lastEvent[len(lastEvent)-1], `"error":`), "%s, cut at byte %d: %v", exchange.ID, end[1], r)
		}
	})
}
