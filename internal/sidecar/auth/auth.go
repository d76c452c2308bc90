// Package auth reads the app's credentials and adds a provider's. Each scheme has a file.
package auth

import (
	"context"
	"hash/maphash"
	"iter"
	"net/http"
	"strings"
)

// Authenticator adds a provider's credentials to a request, in place of the app's.
type Authenticator interface {
	// Authenticate runs once per attempt, when the request is otherwise complete, so that a scheme can
	// sign it. body is nil for a request that is forwarded as it arrives.
	Authenticate(ctx context.Context, r *http.Request, body [][]byte) error
}

var (
	keyHeaders = []string{"Authorization", "X-Api-Key", "Api-Key", "X-Goog-Api-Key"}
	// tenantHeaders select an account, among those that share a key.
	tenantHeaders = []string{
		"Openai-Organization", "Openai-Project", "Chatgpt-Account-Id", "Anthropic-Workspace-Id", "Anthropic-User-Profile-Id", "X-Goog-User-Project",
	}
	// seed is secret, so that nobody can forge a key with another's hash.
	seed = maphash.MakeSeed()
)

// keyParameter is how Gemini accepts a key in the URL.
const keyParameter = "key="

// ReadKeys yields each key of a request.
func ReadKeys(header http.Header, query string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, name := range keyHeaders {
			if values := header[name]; len(values) > 0 && values[0] != "" && !yield(strings.TrimPrefix(values[0], "Bearer ")) {
				return
			}
		}
		for pair := range strings.SplitSeq(query, "&") {
			if key, found := strings.CutPrefix(pair, keyParameter); found && !yield(key) {
				return
			}
		}
	}
}

// HashCredentials distinguishes accounts without keeping their keys. all covers the keys and the tenant headers.
func HashCredentials(header http.Header, query string) (all, tenant uint64) {
	for _, name := range tenantHeaders {
		for _, value := range header[name] {
			tenant += maphash.Comparable(seed, [2]string{name, value})
		}
	}
	all = tenant
	for key := range ReadKeys(header, query) {
		all += maphash.String(seed, key)
	}
	return all, tenant
}
