package check

import (
	"context"
	"fmt"
	"testing"
	"time"
)

const minInterval = 10 * time.Millisecond

// Poller waits for what a fake clock cannot control, such as another process.
type Poller struct {
	Timeout time.Duration
	// MaxInterval caps the interval between polls, which starts at 10 ms and grows with the wait.
	MaxInterval time.Duration
}

// Poll calls condition until it returns nil. Once Timeout has passed or ctx has ended, it returns
// the condition's last error.
func (p Poller) Poll(ctx context.Context, description string, condition func() error) error {
	ctx, cancel := context.WithTimeout(ctx, p.Timeout)
	defer cancel()
	for start := time.Now(); ; {
		err := condition()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %q: %w: %w", description, ctx.Err(), err)
		case <-time.After(min(minInterval+time.Since(start)/20, p.MaxInterval)):
		}
	}
}

// WaitUntil is Poll for a test, which it ends on failure. It returns how long it waited.
func (p Poller) WaitUntil(tb testing.TB, description string, condition func() error) time.Duration {
	tb.Helper()
	start := time.Now()
	NoError(tb, p.Poll(tb.Context(), description, condition))
	elapsed := time.Since(start)
	// A benchmark's log is always printed, between its results.
	if _, isBenchmark := tb.(*testing.B); !isBenchmark {
		tb.Logf("%s after %.2f s", description, elapsed.Seconds())
	}
	return elapsed
}
