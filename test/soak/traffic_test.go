//go:build soak

package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/llm-resilience/operator/test/sidecartest"
)

var sdks = []sidecartest.SDK{sidecartest.Chat, sidecartest.Responses, sidecartest.Messages, sidecartest.Gemini}

// clients has one application per SDK.
type clients struct {
	t   *testing.T
	all []sidecartest.Client
}

func newClients(t *testing.T, url string) clients {
	network := sidecartest.Loopback(t)
	network.AllowAddress(strings.TrimPrefix(url, "http://"))
	c := clients{t: t}
	for _, sdk := range sdks {
		c.all = append(c.all, network.Client(sdk, url))
	}
	return c
}

// sendRequest cancels a call that hangs, which then fails the soak.
func (c clients) sendRequest(sdk int, prompt sidecartest.Prompt) sidecartest.CallResult {
	ctx, cancel := context.WithTimeout(c.t.Context(), 2*time.Minute)
	defer cancel()
	return c.all[sdk].SendPrompt(ctx, prompt)
}

// keepStreamOpen keeps one slow stream open until ctx ends.
func (c clients) keepStreamOpen(ctx context.Context, i int, counts *outcomeCounts) {
	time.Sleep(time.Duration(i) * 10 * time.Millisecond) // so that they don't all end at once
	for ctx.Err() == nil {
		counts.addOpenStreams(1)
		result := c.sendRequest(i%2, sidecartest.Prompt{Model: slowModel, Stream: true})
		counts.addOpenStreams(-1)
		if counts.recordResult(result); result.Err != nil || result.Text != slowText {
			c.t.Errorf("a healthy stream did not arrive complete: %v", result)
			return
		}
	}
}

// runAgent makes calls of every kind and size until ctx ends.
func (c clients) runAgent(ctx context.Context, i int, counts *outcomeCounts) {
	random := rand.New(rand.NewPCG(2, uint64(i)))
	for ; ctx.Err() == nil; time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond) {
		size := []int{1 << 10, 1 << 10, 1 << 10, 250 << 10}[random.IntN(4)]
		if random.IntN(200) == 0 {
			size = 5 << 20
		}
		prompt := sidecartest.Prompt{Text: fmt.Sprint(random.IntN(20), strings.Repeat(" and", size/4)), Stream: random.IntN(2) == 0}
		result := c.sendRequest(random.IntN(len(c.all)), prompt)
		if counts.recordResult(result); !isValidOutcome(result) {
			c.t.Errorf("a call is not accounted for: %v", result)
		}
	}
}

// isValidOutcome reports whether a result is one provider's complete response with the correct outcome
// headers, or an error that the SDK raised.
func isValidOutcome(result sidecartest.CallResult) bool {
	if result.Err != nil {
		return result.Status != 0 && result.ConnectionErr == nil
	}
	isResponseOf := func(name string) bool { return result.Text == "This is the answer from "+name+"." }
	switch provider, _, _ := strings.Cut(result.Target(), "/"); provider {
	case "static":
		return result.Outcome() == "degraded" && result.Text == staticText
	case "cache":
		return result.Outcome() == "degraded" && (isResponseOf("primary") || isResponseOf("backup"))
	case "backup":
		return result.Outcome() == "degraded" && isResponseOf("backup")
	default:
		return result.Outcome() == "success" && isResponseOf("primary")
	}
}

// outcomeCounts counts the calls by outcome.
type outcomeCounts struct {
	mu                      sync.Mutex
	outcomes                map[string]int
	openCount, maxOpenCount int
}

func (l *outcomeCounts) recordResult(result sidecartest.CallResult) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.outcomes == nil {
		l.outcomes = map[string]int{}
	}
	if result.Err != nil {
		l.outcomes["failed"]++
	} else {
		l.outcomes[result.Outcome()]++
	}
}

func (l *outcomeCounts) addOpenStreams(change int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.openCount += change
	l.maxOpenCount = max(l.maxOpenCount, l.openCount)
}

func (l *outcomeCounts) countCalls() (total int) {
	for _, n := range l.outcomes {
		total += n
	}
	return total
}
