package classify

import (
	"net/http"
	"strings"
	"testing"
	"time"
)

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

var retryAfterCases = []struct {
	headers, body string
	expected      time.Duration
}{
	{"Retry-After=2", "", 2 * time.Second},
	{"Retry-After=0.5", "", 500 * time.Millisecond},
	{"Retry-After=9|Retry-After-Ms=8500.5", "", 8500500 * time.Microsecond},
	{"Retry-After=Tue, 01 Jan 2030 00:00:07 GMT", "", 7 * time.Second},
	{"Retry-After=Mon, 31 Dec 2029 00:00:00 GMT", "", 0},
	{"Retry-After=-3", "", 0},
	{"Retry-After=NaN", "", 0},
	{"Retry-After=1e300", "", maxRetryAfter},
	{"", `{"error":{"details":[{"retryDelay":"3.5s"}]}}`, 3500 * time.Millisecond},
	{"", "Please retry in 3.2s.", 3200 * time.Millisecond},
	{"", "Please try again in 1m4s. Visit our site.", 64 * time.Second},
	{"", "try again in 44ms", 44 * time.Millisecond},
	{"", "Please retry after 9 seconds.", 9 * time.Second},
	{"", "Please try again in a moment.", 0},
	{"X-Ratelimit-Remaining-Tokens=0|X-Ratelimit-Reset-Tokens=6s|X-Ratelimit-Remaining-Requests=4|X-Ratelimit-Reset-Requests=1m", "", 6 * time.Second},
	{"X-Ratelimit-Remaining-Tokens=0|X-Ratelimit-Reset-Tokens=58s", "try again in 1s", time.Second},
	{"Anthropic-Ratelimit-Tokens-Remaining=0|Anthropic-Ratelimit-Tokens-Reset=2030-01-01T00:00:12Z", "", 12 * time.Second},
	{"X-Ratelimit-Remaining=0|X-Ratelimit-Reset=1893456005000", "", 5 * time.Second},
}

func parseDelay(headers, body string) time.Duration {
	header := http.Header{}
	for pair := range strings.SplitSeq(headers, "|") {
		name, value, _ := strings.Cut(pair, "=")
		header.Set(name, value)
	}
	return Parse(http.StatusTooManyRequests, body).ParseRetryAfter(header, now)
}

func TestParseRetryAfter_ReadsEachSource(t *testing.T) {
	for _, test := range retryAfterCases {
		if got := parseDelay(test.headers, test.body); got != test.expected {
			t.Errorf("%s %s: got %v, expected %v", test.headers, test.body, got, test.expected)
		}
	}
}

func FuzzParseRetryAfter_IsBounded(f *testing.F) {
	for _, test := range retryAfterCases {
		f.Add(test.headers, test.body)
	}
	f.Fuzz(func(t *testing.T, headers, body string) {
		if got := parseDelay(headers, body); got < 0 || got > maxRetryAfter {
			t.Fatalf("got %v", got)
		}
	})
}
