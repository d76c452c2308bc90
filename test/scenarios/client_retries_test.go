package scenarios_test

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	fake "github.com/llm-resilience/operator/test/fakeprovider"
	"github.com/llm-resilience/operator/test/sidecartest"
)

// runAgent repeats a call as Claude Code does: ten retries with a doubling delay, the same bytes and no
// retry count, unless the response says not to.
func (f *fixture) runAgent(client sidecartest.Client, task string) (succeeded bool) {
	for retry := range 11 {
		r := client.SendPrompt(f.Context(), prompt{Text: task, Stream: f.stream})
		if r.Err == nil || r.Header.Get("X-Should-Retry") == "false" {
			return r.Err == nil
		}
		time.Sleep(min(500*time.Millisecond<<retry, 32*time.Second))
	}
	return false
}

func TestClientRetries_OutageFailsNoMoreRunsAndAtMostDoublesAttempts(t *testing.T) {
	runners := map[string]func(*fixture, sidecartest.Client, string) bool{
		"agent": (*fixture).runAgent,
		"SDK": func(f *fixture, client sidecartest.Client, task string) bool {
			client.Retries = true
			return client.SendPrompt(f.Context(), prompt{Text: task, Stream: f.stream}).Err == nil
		},
	}
	for name, run := range runners {
		t.Run(name, func(t *testing.T) {
			forEachCall(t, func(f *fixture) {
				if name == "SDK" && f.sdk.API == fake.Gemini {
					return // Google's SDK makes no retries.
				}
				measure := func(client sidecartest.Client) (failedRuns int64, attempts int) {
					f.a.Reset()
					f.a.Always(fake.Step{Status: 500})
					time.AfterFunc(20*time.Second, func() { f.a.Always(healthy) })
					var failures atomic.Int64
					var runs sync.WaitGroup
					for i := range 12 {
						runs.Go(func() {
							if !run(f, client, fmt.Sprint("Task ", i)) {
								failures.Add(1)
							}
						})
						time.Sleep(2 * time.Second)
					}
					runs.Wait()
					return failures.Load(), f.a.Count()
				}
				f.startSidecar(f.formatSingleProvider())
				failures, attempts := measure(f.client)
				bareFailures, bareAttempts := measure(f.network.Client(f.sdk, f.a.URL))
				f.expect(failures <= bareFailures, "%d runs failed with the sidecar, and %d without", failures, bareFailures)
				f.expect(attempts <= 2*bareAttempts, "the provider saw %d attempts with the sidecar, and %d without", attempts, bareAttempts)
			})
		})
	}
}

func TestClientRetries_GetOneAttemptPerTargetAndCountOnce(t *testing.T) {
	forEachCall(t, func(f *fixture) {
		f.startSidecar(f.formatChain(), sensitiveBreaker)
		f.failAll()
		for _, attempts := range []int{6, 2, 2, 2} {
			r := f.sendRequest()
			f.expect(r.Attempts() == attempts, "expected %d attempts; got %v", attempts, r)
		}
		f.expectBreaker("a", "closed")

		f.client.Key = "another-tenant"
		f.expect(f.sendRequest().Attempts() > 2, "the same request with another key was taken for a retry")
	})
}

func TestClientRetries_RecognizedDespiteReorderedMetadataUntilSuccessOrExpiry(t *testing.T) {
	runScenario(t, sidecartest.Responses, false, func(f *fixture) {
		f.startSidecar(f.formatSingleProvider())
		send := func(metadata string, attempts int) {
			f.Helper()
			r := f.sendRaw(http.MethodPost, "/v1/responses", `{"model":"m","input":"Hi","client_metadata":`+metadata+`}`)
			f.expect(r.Attempts() == attempts, "expected %d attempts; got %v", attempts, r)
		}
		f.a.Always(unvalidatedOutage)
		send(`{"a":"1","b":"2"}`, 3)
		send(`{"b":"2","a":"1"}`, 1)
		time.Sleep(3 * time.Minute)
		send(`{}`, 3)
		f.a.Load(fake.Script{Steps: []fake.Step{{Raw: &fake.Raw{ContentType: "application/json",
			Body: `{"status":"completed","output":[]}`}}}, Default: unvalidatedOutage})
		send(`{}`, 1)
		send(`{}`, 3)
	})
}

func TestClientRetries_ProvidersOwnHeaderIsRelayed(t *testing.T) {
	forEachCall(t, func(f *fixture) {
		f.startSidecar(f.formatSingleProvider())
		f.a.Always(fake.Step{Status: 500, Headers: map[string]string{"X-Should-Retry": "false"}})
		r := f.sendRequest()
		f.expect(r.Header.Get("X-Should-Retry") == "false", "headers: %v", r.Header)
	})
}
