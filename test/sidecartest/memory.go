package sidecartest

import (
	"context"
	"io"
	"net"
	"sync"
)

type memoryListener struct {
	address  *net.TCPAddr
	incoming chan net.Conn
	closed   chan struct{}
	once     sync.Once
}

func newMemoryListener(port int) *memoryListener {
	return &memoryListener{
		address:  &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port},
		incoming: make(chan net.Conn),
		closed:   make(chan struct{}),
	}
}

func (l *memoryListener) Addr() net.Addr { return l.address }

func (l *memoryListener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (l *memoryListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.incoming:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// dial joins two pipes by relays. A single pipe would block each write until the peer read it,
// which no socket does.
func (l *memoryListener) dial(ctx context.Context) (net.Conn, error) {
	client, near := net.Pipe()
	far, server := net.Pipe()
	select {
	case l.incoming <- memoryConn{server, l.address}:
	case <-l.closed:
		return nil, errRefused
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	go relay(far, near)
	go relay(near, far)
	return memoryConn{client, l.address}, nil
}

func relay(to, from net.Conn) {
	if _, err := io.Copy(to, from); err != nil {
		// The reader has closed. The other relay closes this side, once it has delivered what was sent.
		_, _ = io.Copy(io.Discard, from)
	}
	_ = to.Close()
}

type memoryConn struct {
	net.Conn
	address net.Addr
}

func (c memoryConn) LocalAddr() net.Addr  { return c.address }
func (c memoryConn) RemoteAddr() net.Addr { return c.address }
