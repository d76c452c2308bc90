package readiness

import (
	"sync"
	"time"
)

const (
	// wallTimePerCPUTime limits checks to 0.2% of one core.
	wallTimePerCPUTime = 500
	// burstAllowance is the CPU time that an idle limiter accumulates, so that each call of a quiet pod is checked.
	burstAllowance = 100 * time.Millisecond
	// minCost covers the goroutine and the bookkeeping of a check.
	minCost = 200 * time.Microsecond
	// maxCost bounds the effect of a check that was descheduled, since its cost is measured in wall time.
	maxCost = 60 * time.Millisecond
)

// cpuLimiter is a token bucket of CPU time that admits one check at a time. Unlike rate.Limiter it charges
// afterwards, so admission does not depend on a request's size, which would bias the sample.
type cpuLimiter struct {
	mu        sync.Mutex
	isRunning bool
	// emptyAt is the time at which the allowance was, or will again be, zero.
	emptyAt     time.Time
	averageCost time.Duration
}

func (l *cpuLimiter) tryAcquire(now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.isRunning || now.Before(l.emptyAt) {
		return false
	}
	if earliest := now.Add(-burstAllowance * wallTimePerCPUTime); l.emptyAt.Before(earliest) {
		l.emptyAt = earliest
	}
	l.isRunning = true
	return true
}

// release charges at least averageCost, so that a run of small requests is not oversampled.
func (l *cpuLimiter) release(cost time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	cost = min(max(cost, minCost), maxCost)
	l.averageCost += (cost - l.averageCost) / 8
	l.isRunning, l.emptyAt = false, l.emptyAt.Add(max(cost, l.averageCost)*wallTimePerCPUTime)
}

func (l *cpuLimiter) reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.emptyAt = time.Time{}
}
