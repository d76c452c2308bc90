// Package call contains the values that the parts of the sidecar pass to each other: a request, the attempts
// made for it, and the response or failure that each gives.
package call

import (
	"net/http"
	"strings"
	"time"

	"github.com/llm-resilience/operator/internal/sidecar/memory"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
)

// Request is one request from the app. It does not change once it has been read, so attempts share it freely.
type Request struct {
	protocol.RequestInfo
	API protocol.API
	// Path is escaped, and relative to the base URL of the original destination.
	Path, Query string
	Header      http.Header
	Body        memory.SharedBuffer
	// Traits parses all of Body, once. It must first be called before Body is released.
	Traits func() protocol.Traits

	// Container is the caller's, if the path names it.
	Container string
	// CredentialHash covers the app's keys and tenant headers, and TenantHash the latter alone.
	CredentialHash, TenantHash uint64
	// ClientTimeout is the timeout that the caller declared, or 0.
	ClientTimeout time.Duration
	// IsClientRetry is set if the caller is repeating a call that failed.
	IsClientRetry bool
	// Buffered is set if a stream is buffered until it is complete.
	Buffered bool
	Start    time.Time
	Budget   *memory.Budget
}

const maxLabel = 128

// SanitizeLabel makes a name that the caller chose safe for a header, a label or a log.
func SanitizeLabel(name string) string {
	if len(name) > maxLabel {
		name = name[:maxLabel] + "..."
	}
	return strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, name)
}
