package call

import "github.com/llm-resilience/operator/internal/sidecar/memory"

// WithBody returns a copy of the request that owns body. Its Traits are still those of the app's bytes.
// An assignment would also copy the reference count of r.Body, which other goroutines change.
func (r *Request) WithBody(body memory.Buffer) *Request {
	return &Request{
		RequestInfo: r.RequestInfo, API: r.API, Path: r.Path, Query: r.Query, Header: r.Header,
		Body: memory.SharedBuffer{Buffer: body}, Traits: r.Traits,
		Container: r.Container, CredentialHash: r.CredentialHash, TenantHash: r.TenantHash, ClientTimeout: r.ClientTimeout,
		IsClientRetry: r.IsClientRetry, Buffered: r.Buffered, Start: r.Start, Budget: r.Budget,
	}
}
