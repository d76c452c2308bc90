// Package sidecartest runs the real sidecar between the vendors' Go SDKs and fake providers.
//
//	synctest.Test(t, func(t *testing.T) {
//		network := sidecartest.InMemory(t)
//		claude := network.StartProvider(fakeprovider.Options{Name: "claude"})
//		sidecar := network.Start(`providers: [{name: claude, type: Anthropic, baseURL: "$claude"}]`)
//		claude.Next(fakeprovider.Step{Error: fakeprovider.Overloaded})
//		result := sidecar.Client(sidecartest.Messages).SendPrompt(t.Context(), sidecartest.Prompt{Stream: true})
//	})
//
// Nothing on a Network can reach an address that the test did not set up.
package sidecartest

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"sync"
	"syscall"
	"testing"

	"github.com/llm-resilience/operator/test/fakeprovider"
)

// Network joins the servers and clients of one test, and stops them when it ends.
type Network struct {
	tb       testing.TB
	loopback bool

	mu        sync.Mutex
	listeners map[string]net.Listener
	urls      map[string]string
}

// InMemory returns a network with no sockets, so that it works on the fake clock of a synctest bubble.
func InMemory(tb testing.TB) *Network {
	return &Network{tb: tb, listeners: map[string]net.Listener{}, urls: map[string]string{}}
}

// Loopback returns a network of real sockets, which other processes can join.
func Loopback(tb testing.TB) *Network {
	n := InMemory(tb)
	n.loopback = true
	return n
}

// Listen opens a new address on 127.0.0.1.
func (n *Network) Listen() net.Listener {
	n.mu.Lock()
	defer n.mu.Unlock()
	var listener net.Listener = newMemoryListener(20000 + len(n.listeners))
	if n.loopback {
		var err error
		if listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			n.tb.Fatal(err)
		}
	}
	n.listeners[listener.Addr().String()] = listener
	n.tb.Cleanup(func() { _ = listener.Close() })
	return listener
}

// Dial connects to an address that Listen opened. Any other fails the test.
func (n *Network) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	n.mu.Lock()
	listener, known := n.listeners[address]
	n.mu.Unlock()
	if !known {
		n.tb.Errorf("something dialed %s, which the test did not set up", address)
		return nil, errRefused
	}
	if memory, ok := listener.(*memoryListener); ok {
		return memory.dial(ctx)
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

// Alias makes Dial, in memory, connect to a server's address when it is asked for another, such as a vendor's.
func (n *Network) Alias(alias, address string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.listeners[alias] = n.listeners[address]
}

// HTTPClient returns a client on the network that neither decompresses nor follows redirects.
func (n *Network) HTTPClient() *http.Client {
	transport := &http.Transport{DialContext: n.Dial, DisableCompression: true}
	n.tb.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport, CheckRedirect: stopRedirect}
}

// Serve starts a server, and returns its URL. In a policy, $name stands for that URL.
func (n *Network) Serve(name string, handler http.Handler) string {
	n.StartServer(name, handler)
	return n.Expand("${" + name + "}")
}

// StartServer is Serve for a test that acts on the server itself.
func (n *Network) StartServer(name string, handler http.Handler) *http.Server {
	server, listener := n.newServer(handler), n.Listen()
	go func() { _ = server.Serve(listener) }()
	n.registerURL(name, "http://"+listener.Addr().String())
	return server
}

// RefuseConnections returns a URL at which connections are refused. In a policy, $name stands for it.
func (n *Network) RefuseConnections(name string) string {
	return n.registerURL(name, "http://"+n.FindFreeAddress())
}

// FindFreeAddress returns an address on which nothing listens.
func (n *Network) FindFreeAddress() string {
	listener := n.Listen()
	_ = listener.Close()
	return listener.Addr().String()
}

// Upstream is a fake provider on the network.
type Upstream struct {
	*fakeprovider.Provider
	// URL has no path.
	URL string
}

// StartProvider starts a fake provider. In a policy, $ and its name stand for its URL.
func (n *Network) StartProvider(options fakeprovider.Options) Upstream {
	provider := fakeprovider.New(options)
	return Upstream{provider, n.Serve(provider.Name(), provider)}
}

// Expand replaces each $name of a server with its URL.
func (n *Network) Expand(text string) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return os.Expand(text, func(name string) string {
		if url, ok := n.urls[name]; ok {
			return url
		}
		return "$" + name
	})
}

func (n *Network) registerURL(name, url string) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.urls[name] = url
	return url
}

func (n *Network) newServer(handler http.Handler) *http.Server {
	server := &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}
	n.tb.Cleanup(func() { _ = server.Close() })
	return server
}

var errRefused = &net.OpError{Op: "dial", Net: "tcp", Err: os.NewSyscallError("connect", syscall.ECONNREFUSED)}
