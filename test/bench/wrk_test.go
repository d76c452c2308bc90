package bench

import (
	"errors"
	"flag"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

var (
	roundTime = flag.Duration("round", time.Second, "how long one proxy is loaded at a time, in whole seconds")
	rounds    = flag.Int("rounds", 5, "how many rounds the median is taken of")
)

// request is one call of a load.
type request struct{ path, body string }

// writeScript makes wrk send the requests in turn, and print its counts on one line.
func writeScript(b *testing.B, p proxy, requests []request) string {
	var lua strings.Builder
	lua.WriteString(`wrk.headers["Content-Type"] = "application/json"; wrk.headers["Authorization"] = "Bearer key"` + "\n")
	for name, value := range p.header {
		fmt.Fprintf(&lua, "wrk.headers[%q] = %q\n", name, value)
	}
	lua.WriteString("local calls, turn = {}, 0\nfunction init()\n")
	for i, r := range requests {
		fmt.Fprintf(&lua, "wrk.headers['X-Request-Id'] = '%d'; calls[%d] = wrk.format('POST', %q, nil, io.open(%q):read('*a'))\n",
			i, i+1, r.path, writeTempFile(b, "body", []byte(r.body)))
	}
	lua.WriteString(`end
function request() turn = turn % #calls + 1; return calls[turn] end
function done(s)
	local e = s.errors
	print("counts", s.requests, e.connect + e.read + e.write + e.status + e.timeout)
end`)
	return writeTempFile(b, "load.lua", []byte(lua.String()))
}

// runLoad runs one round of a script, and returns the proxy's CPU per call in microseconds. It fails if
// any call did.
func (p proxy) runLoad(script string, connections int) (float64, error) {
	before := p.readCPUTime()
	output, err := exec.Command("wrk", "-t1", "-c"+strconv.Itoa(connections), "--timeout", "30s",
		fmt.Sprintf("-d%ds", max(int(roundTime.Seconds()), 1)), "-s", script, p.url).CombinedOutput()
	var calls, failed int
	if _, line, found := strings.Cut(string(output), "counts"); found {
		_, err = fmt.Sscan(line, &calls, &failed)
	}
	if err != nil || failed > 0 || calls == 0 {
		return 0, errors.Join(err, fmt.Errorf("%d of %d calls failed:\n%s", failed, calls, output))
	}
	return float64((p.readCPUTime() - before).Microseconds()) / float64(calls), nil
}

// compareProxies loads the proxies in turn, so that a change in the machine's speed affects them all, and
// returns each one's median. The first round is a warm-up.
func compareProxies(b *testing.B, requests []request, connections int, proxies ...proxy) []float64 {
	scripts, results := make([]string, len(proxies)), make([][]float64, len(proxies))
	for i, p := range proxies {
		scripts[i] = writeScript(b, p, requests)
	}
	for range 1 + *rounds {
		for i, p := range proxies {
			cpu, err := p.runLoad(scripts[i], connections)
			if err != nil {
				b.Fatal(err)
			}
			results[i] = append(results[i], cpu)
		}
	}
	medians := make([]float64, len(proxies))
	for i, all := range results {
		medians[i] = slices.Sorted(slices.Values(all[1:]))[*rounds/2]
	}
	b.ReportMetric(0, "ns/op")
	return medians
}
