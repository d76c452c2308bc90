package proxy

import (
	"net"
	"net/http"
	"net/url"

	"github.com/llm-resilience/operator/internal/sidecar/route"
)

// isCrossSiteRequest reports whether a site open in a browser could have sent the request, directly or by
// pointing its own name at this machine. The sidecar spends keys, and asks for none.
func isCrossSiteRequest(r *http.Request) bool {
	for _, origin := range r.Header["Origin"] {
		if u, err := url.Parse(origin); err != nil || !route.IsLoopback(u.Hostname()) {
			return true
		}
	}
	// An image or a link sends no Origin.
	if site := r.Header["Sec-Fetch-Site"]; len(site) > 0 && site[0] == "cross-site" {
		return true
	}
	if route.IsLoopback((&url.URL{Host: r.Host}).Hostname()) {
		return false
	}
	local, ok := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
	return !ok || local.String() != r.Host
}
