// Package readiness estimates the share of recent calls that could not fall back, so that it is known before an outage.
package readiness

import (
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/llm-resilience/operator/internal/sidecar/call"
	"github.com/llm-resilience/operator/internal/sidecar/config"
	"github.com/llm-resilience/operator/internal/sidecar/resilience"
	"github.com/llm-resilience/operator/internal/sidecar/status"
)

// Checker checks calls against their chain's fallbacks. It is safe for concurrent use.
type Checker struct {
	log      *slog.Logger
	onResult func(Result)
	limiter  cpuLimiter
	window   window
}

// NewChecker returns a checker that passes each result to onResult. Call SetConfig before ObserveCall.
func NewChecker(log *slog.Logger, onResult func(Result)) *Checker {
	return &Checker{log: log, onResult: onResult}
}

// SetConfig makes Report ignore the calls that began under another config.
func (c *Checker) SetConfig(cfg *config.Config) { c.window.setConfig(cfg) }

// Reset discards the recent results, and restores the CPU allowance so that new ones follow quickly.
func (c *Checker) Reset() {
	c.window.clear()
	c.limiter.reset()
}

// Report returns the counts of the recent results.
func (c *Checker) Report() status.Fallback { return c.window.sum(time.Now()) }

// ObserveCall records what a call's fallbacks did with it or, if it reached none, may check it in the background.
// It never blocks. request.Body must not have been released.
func (c *Checker) ObserveCall(cfg *config.Config, request *call.Request, route resilience.Route, attempts call.Attempts) {
	if len(route.Targets) < 2 {
		return
	}
	chain, fallbacks := route.Chain.Name, route.Targets[1:]
	if result, ok := readAttempts(chain, fallbacks, attempts); ok {
		c.recordResult(cfg, result)
		return
	}
	if !c.limiter.tryAcquire(time.Now()) {
		return
	}
	// A check retains the body and reserves up to two copies, for which no call may have to wait.
	if budget := request.Budget; budget.Used()+2*int64(request.Body.Len()) > budget.Limit()/2 {
		c.limiter.release(0)
		return
	}
	reference := request.Body.NewReader(nil)
	go func() {
		start := time.Now()
		defer func() {
			_ = reference.Close()
			c.limiter.release(time.Since(start))
			// net/http recovers only the panics of handlers. The value is omitted, since it may quote the request.
			if value := recover(); value != nil {
				c.log.Error("a fallback check panicked", "type", fmt.Sprintf("%T", value), "stack", string(debug.Stack()))
			}
		}()
		if result, ok := prepareFallbacks(chain, fallbacks, request); ok {
			c.recordResult(cfg, result)
		}
	}()
}

func (c *Checker) recordResult(cfg *config.Config, result Result) {
	c.window.add(cfg, result, time.Now())
	c.onResult(result)
}
