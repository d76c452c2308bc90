package readiness

import (
	"sync"
	"time"

	"github.com/llm-resilience/operator/internal/sidecar/config"
	"github.com/llm-resilience/operator/internal/sidecar/status"
)

// A result is recent while it is among the last windowSize, and younger than maxAge.
const (
	windowSize = 100
	maxAge     = 30 * time.Minute
)

// window is a ring buffer of the results under one config.
type window struct {
	mu        sync.Mutex
	config    *config.Config
	entries   [windowSize]windowEntry
	nextIndex int
}

type windowEntry struct {
	Result
	expiry time.Time
}

func (w *window) setConfig(cfg *config.Config) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.config = cfg
}

func (w *window) clear() {
	w.mu.Lock()
	defer w.mu.Unlock()
	clear(w.entries[:])
}

func (w *window) add(cfg *config.Config, result Result, now time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if cfg == w.config {
		w.entries[w.nextIndex] = windowEntry{result, now.Add(maxAge)}
		w.nextIndex = (w.nextIndex + 1) % windowSize
	}
}

func (w *window) sum(now time.Time) status.Fallback {
	w.mu.Lock()
	entries := w.entries
	w.mu.Unlock()

	var all status.Fallback
	for _, entry := range entries {
		if !now.Before(entry.expiry) {
			continue
		}
		blockedCount := 0
		if entry.IsBlocked {
			blockedCount = 1
		}
		all.CheckedCalls++
		all.BlockedCalls += blockedCount
		for _, cause := range entry.Causes {
			all.Causes = append(all.Causes, status.CauseCount{Cause: cause, Calls: 1, BlockedCalls: blockedCount})
		}
	}
	sum := status.SumFallbacks([]status.Fallback{all})
	sum.Causes = sum.Causes[:min(len(sum.Causes), status.MaxFallbackCauses)]
	return sum
}
