package bench

import (
	"io"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/llm-resilience/operator/test/check"
)

// BenchmarkLatency is what a proxy adds to a direct call, on one connection. The caller is this
// process: wrk would take turns with the provider on their core, and the scheduler would dominate the tail latency.
func BenchmarkLatency(b *testing.B) {
	const calls = 20_000
	sidecar, upstream := workload{}.start(b)
	nginx := startNginx(b, upstream)
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // Our own pauses are not the proxy's.

	percentiles := func(url string) (p50, p99 float64) {
		times := make([]time.Duration, calls)
		for i := range times {
			start := time.Now()
			response := check.Must(http.Post(url+"/v1/chat/completions", "application/json", strings.NewReader(small)))
			check.Must(io.Copy(io.Discard, response.Body))
			times[i] = time.Since(start)
			if response.Body.Close() != nil || response.StatusCode != http.StatusOK {
				b.Fatal(response.Status)
			}
		}
		slices.Sort(times)
		return times[calls/2].Seconds() * 1e6, times[calls*99/100].Seconds() * 1e6
	}
	directP50, directP99 := percentiles(upstream)
	for prefix, url := range map[string]string{"": sidecar.url, "nginx-": nginx.url} {
		p50, p99 := percentiles(url)
		b.ReportMetric(p50-directP50, prefix+"added-p50-µs")
		b.ReportMetric(p99-directP99, prefix+"added-p99-µs")
	}
	b.ReportMetric(directP99, "direct-p99-µs")
	b.ReportMetric(0, "ns/op")
}
