package route

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/llm-resilience/operator/internal/provider"
	"github.com/llm-resilience/operator/internal/sidecar/auth"
	"github.com/llm-resilience/operator/internal/sidecar/call"
	"github.com/llm-resilience/operator/internal/sidecar/status"
	"github.com/llm-resilience/operator/internal/sidecar/upstream"
)

const (
	// maxAssumptions bounds the entries of Assumptions, since callers choose the container's name.
	maxAssumptions   = 32
	maxContainerName = 63
	// mismatchRetention is how long a rejected key is reported.
	mismatchRetention = 10 * time.Minute
)

// Assumptions checks and records the calls whose original destination is assumed. Such a caller may have had a base URL
// in its image, which the injected variable overrides. It outlives a config.
type Assumptions struct {
	mu      sync.Mutex
	entries map[assumption]status.Assumption
}

type assumption struct{ container, provider string }

// Check returns an error if the request's key shows that the app meant it for another server.
func (a *Assumptions) Check(r *http.Request, destination Destination) error {
	if !destination.IsAssumed {
		return nil
	}
	mismatch := describeMismatch(r, destination.Provider)
	a.record(destination, mismatch)
	if mismatch == "" {
		return nil
	}
	return fmt.Errorf("the app declared no base URL, so the call would go to %s (provider %q), but its key is %s. "+
		"Nothing was sent. Set the app's base URL in the container's env, or set that provider's baseURL to the server that the app calls",
		destination.Provider.Host(), destination.Provider.Name, mismatch)
}

// describeMismatch says what is wrong with the request's key for a provider, if anything.
func describeMismatch(r *http.Request, destination *upstream.Provider) string {
	if destination.Vendor == nil {
		return ""
	}
	var hasKey, hasRealKey bool
	for key := range auth.ReadKeys(r.Header, r.URL.RawQuery) {
		if issuer := provider.FindVendorByKey(key); issuer != nil && issuer != destination.Vendor {
			return "from " + issuer.Name
		}
		hasKey, hasRealKey = true, hasRealKey || !provider.IsPlaceholderKey(key)
	}
	// A connectivity check has neither a key nor a prompt.
	if hasRealKey || destination.APIKey != nil || !hasKey && (r.Method == http.MethodGet || r.Method == http.MethodHead) {
		return ""
	}
	return "missing or too short to be real"
}

func (a *Assumptions) record(destination Destination, mismatch string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	entry, known := a.entries[assumption{destination.Container, destination.Provider.Name}]
	if known && mismatch == "" || !known && (len(a.entries) == maxAssumptions || len(destination.Container) > maxContainerName) {
		return
	}
	entry.Container, entry.Provider = call.SanitizeLabel(destination.Container), destination.Provider.Name
	if mismatch != "" {
		entry.KeyMismatch, entry.RejectedAt = mismatch, time.Now()
	}
	if a.entries == nil {
		a.entries = map[assumption]status.Assumption{}
	}
	a.entries[assumption{strings.Clone(destination.Container), destination.Provider.Name}] = entry
}

// List returns the assumptions that hold under a table.
func (a *Assumptions) List(t *Table) []status.Assumption {
	a.mu.Lock()
	defer a.mu.Unlock()
	var list []status.Assumption
	for _, entry := range a.entries {
		if !slices.Contains(t.Config.Intercept, entry.Provider) {
			continue
		}
		destination := t.providers[entry.Provider]
		if entry.Host = destination.Host(); destination.Vendor == nil || time.Since(entry.RejectedAt) > mismatchRetention {
			entry.KeyMismatch, entry.RejectedAt = "", time.Time{}
		}
		list = append(list, entry)
	}
	slices.SortFunc(list, func(a, b status.Assumption) int {
		return cmp.Or(cmp.Compare(a.Container, b.Container), cmp.Compare(a.Provider, b.Provider))
	})
	return list
}
