package classify

import (
	"net/http"
	"strconv"
	"strings"
	"time"
)

// ShouldRetryHeader overrides the status in the retry logic of the OpenAI and Anthropic SDKs, and in ours.
const ShouldRetryHeader = "X-Should-Retry"

// maxRetryAfter prevents overflow. It exceeds any policy's maxDelay.
const maxRetryAfter = 7 * 24 * time.Hour

// ParseRetryAfter returns the provider's retry delay, or 0. The most precise source takes precedence.
func (e Error) ParseRetryAfter(header http.Header, now time.Time) time.Duration {
	for _, delay := range []time.Duration{
		ParseDuration(header.Get("Retry-After-Ms"), time.Millisecond),
		parseRetryAfterHeader(header.Get("Retry-After"), now),
		parseGoDuration(e.retryDelay),
		parseMessageDelay(e.Message),
	} {
		if delay > 0 {
			return min(delay, maxRetryAfter)
		}
	}
	if e.Status == http.StatusTooManyRequests {
		return min(parseResetHeaders(header, now), maxRetryAfter)
	}
	return 0
}

// ParseDuration reads a positive decimal number of units, and gives 0 for anything else.
func ParseDuration(text string, unit time.Duration) time.Duration {
	if text == "" {
		return 0
	}
	if n, err := strconv.ParseFloat(text, 64); err == nil && n > 0 {
		return time.Duration(min(n*float64(unit), float64(maxRetryAfter)))
	}
	return 0
}

func parseRetryAfterHeader(value string, now time.Time) time.Duration {
	if date, err := http.ParseTime(value); err == nil {
		return date.Sub(now)
	}
	return ParseDuration(value, time.Second)
}

func parseGoDuration(text string) time.Duration {
	d, _ := time.ParseDuration(text)
	return d
}

var delayUnits = map[string]time.Duration{"millisecond": time.Millisecond, "second": time.Second, "minute": time.Minute, "hour": time.Hour}

// parseMessageDelay reads "try again in 1m3.2s" and "retry after 9 seconds".
func parseMessageDelay(message string) time.Duration {
	message = strings.ToLower(message)
	for _, prefix := range []string{"try again in ", "retry in ", "retry after "} {
		_, rest, found := strings.Cut(message, prefix)
		words := strings.Fields(rest)
		if !found || len(words) == 0 {
			continue
		}
		if d := parseGoDuration(strings.TrimRight(words[0], ".,;)")); d > 0 || len(words) == 1 {
			return d
		}
		return ParseDuration(words[0], delayUnits[strings.TrimRight(words[1], "s.,;)")])
	}
	return 0
}

// parseResetHeaders reads the rate-limit headers. They give the time until a bucket is full, which
// overstates the wait, so they come last and only an empty bucket counts.
func parseResetHeaders(header http.Header, now time.Time) time.Duration {
	var longest time.Duration
	for name := range header {
		if !strings.Contains(name, "Ratelimit") || !strings.Contains(name, "Remaining") || header.Get(name) != "0" {
			continue
		}
		reset := header.Get(strings.Replace(name, "Remaining", "Reset", 1))
		if date, err := time.Parse(time.RFC3339, reset); err == nil {
			longest = max(longest, date.Sub(now))
		} else if epochMillis, err := strconv.ParseInt(reset, 10, 64); err == nil {
			longest = max(longest, time.UnixMilli(epochMillis).Sub(now))
		} else {
			longest = max(longest, parseGoDuration(reset))
		}
	}
	return longest
}
