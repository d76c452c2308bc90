package readiness

import (
	"testing"
	"time"
)

// countChecks offers callCount calls at an interval, and returns how many checks of that cost are admitted.
func countChecks(limiter *cpuLimiter, callCount int, interval, cost time.Duration) (checkCount int) {
	start := time.Unix(1e9, 0)
	for index := range callCount {
		if limiter.tryAcquire(start.Add(time.Duration(index) * interval)) {
			limiter.release(cost)
			checkCount++
		}
	}
	return checkCount
}

func TestLimiter_BoundsCPUShare(t *testing.T) {
	const duration = 1000 * time.Second
	for _, cost := range []time.Duration{minCost, 5 * time.Millisecond, maxCost} {
		spent := cost * time.Duration(countChecks(&cpuLimiter{}, int(duration/time.Millisecond), time.Millisecond, cost))
		if expected := duration/wallTimePerCPUTime + burstAllowance; (spent - expected).Abs() > cost {
			t.Errorf("checks of %s took %s, expected %s", cost, spent, expected)
		}
	}
}

func TestLimiter_AdmitsEveryCallOfQuietPod(t *testing.T) {
	if got := countChecks(&cpuLimiter{}, 100, 3*time.Second, 5*time.Millisecond); got != 100 {
		t.Errorf("admitted %d of 100 checks", got)
	}
}

func TestLimiter_AdmitsOneCheckAtATime(t *testing.T) {
	var limiter cpuLimiter
	if now := time.Now(); !limiter.tryAcquire(now) || limiter.tryAcquire(now) {
		t.Error("expected only the first of two concurrent checks to be admitted")
	}
}
