//go:build soak

package soak

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"testing"

	fake "github.com/llm-resilience/operator/test/fakeprovider"
	"github.com/llm-resilience/operator/test/sidecartest"
)

// Calls for the slow model match no chain, and meet no fault. They are the streams that stay open.
const policy = `providers:
	- {name: claude, type: Anthropic, baseURL: "$primary"}
	- {name: gpt, type: OpenAI, baseURL: "$primary/v1"}
	- {name: gemini, type: Gemini, baseURL: "$primary"}
	- {name: backup, type: OpenAI, baseURL: "$backup/v1", auth: {apiKeySecretRef: {name: keys, key: key}}}
	intercept: [claude, gpt, gemini]
	retry: {maxAttempts: 2, baseDelay: 50ms, maxDelay: 1s}
	circuitBreaker: {failureThreshold: %d, recoveryTime: 2s}
	streaming: {mode: %s}
	fallbackChains:
	- name: claude
	  match: {models: ["claude-*"]}
	  targets: [{provider: claude, timeouts: &short {completion: 2s, firstToken: 2s}}, {provider: backup, model: gpt-5.4, timeouts: *short}]
	  lastResort: {cachedResponse: {maxAge: 10s}, staticResponse: {text: Unavailable.}}
	- name: gpt
	  match: {models: ["gpt-*"]}
	  targets: [{provider: gpt, timeouts: *short}, {provider: backup, timeouts: *short}]
	- name: gemini
	  targets: [{provider: gemini, timeouts: *short}, {provider: backup, model: gpt-5.4, timeouts: *short}]
	  lastResort: {staticResponse: {text: Unavailable.}}
	timeouts: {streamIdle: 15s}`

const (
	slowModel  = "slow"
	staticText = "Unavailable."
)

var (
	faults = []fake.Step{
		{Error: fake.Overloaded}, {Error: fake.ServerError}, {Error: fake.RateLimit}, {Error: fake.RateLimit, RetryAfter: fake.Seconds(1)},
		{Error: fake.Quota}, {Error: fake.ContextWindow}, {Error: fake.InvalidRequest}, {Fault: fake.Reset}, {Fault: fake.HTML},
		{Fault: fake.Cut, After: 2}, {Fault: fake.Truncate, After: 2}, {Fault: fake.Corrupt, After: 2}, {Fault: fake.ErrorEvent, After: 2},
		{Fault: fake.ErrorEvent}, {Fault: fake.Stall, After: 2},
	}
	slowText = strings.TrimSpace(strings.Repeat("word ", 20))
)

// fixture is the providers and the policy, as they change.
type fixture struct {
	t         *testing.T
	network   *sidecartest.Network
	random    *rand.Rand
	providers []*fake.Provider
	servers   []*http.Server
}

func newFixture(t *testing.T, network *sidecartest.Network) *fixture {
	f := &fixture{t: t, network: network, random: rand.New(rand.NewPCG(1, 1))}
	for _, name := range []string{"primary", "backup"} {
		provider := fake.New(fake.Options{Name: name, Record: -1})
		provider.Load(fake.Script{Model: slowModel, Default: fake.Step{Text: slowText, Interval: fake.Seconds(1)}})
		f.providers, f.servers = append(f.providers, provider), append(f.servers, network.StartServer(name, provider))
	}
	return f
}

// injectFaults gives each provider a few faults in a row, or now and then an outage until the next change.
func (f *fixture) injectFaults() {
	fault := func() fake.Step { return faults[f.random.IntN(len(faults))] }
	for _, provider := range f.providers {
		script := fake.Script{Steps: []fake.Step{fault(), {}, fault(), fault(), {Gzip: true}}}
		if f.random.IntN(4) == 0 {
			script.Default = faults[f.random.IntN(len(faults)-1)] // A second of stalls would block every agent.
		}
		provider.Load(script)
	}
	if f.random.IntN(5) == 0 {
		f.providers[0].Next(fake.Step{Fault: fake.Silence})
	}
}

// writeConfig edits the policy every third tick. Most edits keep the breakers' state.
func (f *fixture) writeConfig(path string, tick int) {
	spec := fmt.Sprintf(policy, 5+tick/21%2, []string{"Live", "Buffered"}[tick/3%2])
	if err := os.WriteFile(path+".new", f.network.CompileConfig(spec), 0o600); err != nil {
		f.t.Error(err)
	}
	if err := os.Rename(path+".new", path); err != nil {
		f.t.Error(err)
	}
}

// closeIdleConnections leaves any connection that is still in use.
func (f *fixture) closeIdleConnections() {
	for _, server := range f.servers {
		server.SetKeepAlivesEnabled(false)
	}
}
