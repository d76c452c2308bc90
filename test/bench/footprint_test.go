package bench

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/llm-resilience/operator/internal/sidecar/config"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/test/check"
	"github.com/llm-resilience/operator/test/fakeprovider"
	"github.com/llm-resilience/operator/test/sidecartest"
)

// BenchmarkMemory takes one sidecar, and one nginx, from idle through the three main workloads.
func BenchmarkMemory(b *testing.B) {
	sidecar, upstream := workload{}.start(b)
	nginx := startNginx(b, upstream)
	idle, _ := sidecar.readRSS()
	private := toMegabytes(sidecar.readStatus().RssAnon)
	nginxIdle, _ := nginx.readRSS()
	for _, body := range []string{small, agent, streamed} {
		compareProxies(b, convertRequest(protocol.Chat, body), defaultConnections, sidecar, nginx)
	}
	_, peak := sidecar.readRSS()
	_, nginxPeak := nginx.readRSS()
	b.ReportMetric(idle, "idle-MB")
	b.ReportMetric(private, "idle-private-MB")
	b.ReportMetric(peak, "peak-MB")
	b.ReportMetric(nginxIdle, "nginx-idle-MB")
	b.ReportMetric(nginxPeak, "nginx-peak-MB")
}

func BenchmarkOpenStreams(b *testing.B) {
	for _, streams := range []int{100, 1000} {
		b.Run(fmt.Sprint(streams), func(b *testing.B) {
			sidecar, _ := workload{provider: fakeprovider.Bench{Tokens: 600, Flush: 1, Interval: 250 * time.Millisecond}.Handler()}.start(b)
			idle, _ := sidecar.readRSS()
			for range streams {
				response := check.Must(http.Post(sidecar.url+"/v1/chat/completions", "application/json", strings.NewReader(streamed)))
				b.Cleanup(func() { _ = response.Body.Close() })
				if response.StatusCode != http.StatusOK {
					b.Fatal(response.Status)
				}
			}
			const sampleDuration = 5 * time.Second
			before := sidecar.readCPUTime()
			time.Sleep(sampleDuration)
			_, peak := sidecar.readRSS()
			b.ReportMetric(0, "ns/op")
			b.ReportMetric((peak-idle)*1024/float64(streams), "KB/stream")
			b.ReportMetric(float64((sidecar.readCPUTime()-before).Microseconds())/sampleDuration.Seconds()/float64(streams), "µs/stream/s")
		})
	}
}

// BenchmarkStartAndReload uses the timestamps in the sidecar's own log.
func BenchmarkStartAndReload(b *testing.B) {
	network := sidecartest.Loopback(b)
	spec := fmt.Sprintf("providers: [{name: a, type: OpenAICompatible, baseURL: %q}]\nretry: {maxAttempts: 2}", network.RefuseConnections("a"))
	path := writeTempFile(b, "config.json", network.CompileConfig(spec))
	getLogTime := func(p *sidecartest.Process, query string) (at time.Time) {
		sidecartest.Poller.WaitUntil(b, query, func() error {
			at = gjson.Get(p.Log(), "..#("+query+").time").Time()
			return check.True(!at.IsZero())
		})
		return at
	}

	start := time.Now()
	process := network.Exec(getBinary(b), sidecartest.Setup{}, "--config", path)
	b.ReportMetric(getLogTime(process, `msg=="serving"`).Sub(start).Seconds()*1000, "start-ms")

	edited := network.CompileConfig(strings.Replace(spec, "maxAttempts: 2", "maxAttempts: 4", 1))
	start = time.Now()
	if err := os.WriteFile(path, edited, 0o600); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(getLogTime(process, fmt.Sprintf("revision==%q", config.ComputeRevision(edited))).Sub(start).Seconds()*1000, "reload-ms")
	b.ReportMetric(0, "ns/op")
}
