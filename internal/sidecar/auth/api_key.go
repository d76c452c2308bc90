package auth

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/llm-resilience/operator/internal/provider"
)

// APIKey sends a key in a header.
type APIKey struct {
	Scheme provider.AuthScheme
	key    atomic.Pointer[string]
}

// Rotate sets the key, also for the retries of calls in flight, which would otherwise send a revoked one.
func (a *APIKey) Rotate(key string) { a.key.Store(&key) }

// Authenticate implements Authenticator.
func (a *APIKey) Authenticate(_ context.Context, r *http.Request, _ [][]byte) error {
	for _, name := range keyHeaders {
		delete(r.Header, name)
	}
	if strings.Contains(r.URL.RawQuery, keyParameter) {
		isKey := func(pair string) bool { return strings.HasPrefix(pair, keyParameter) }
		r.URL.RawQuery = strings.Join(slices.DeleteFunc(strings.Split(r.URL.RawQuery, "&"), isKey), "&")
	}
	r.Header[a.Scheme.Header] = []string{a.Scheme.Prefix + *a.key.Load()}
	return nil
}
