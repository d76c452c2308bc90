// Package bench measures the built sidecar beside nginx, as `make bench`.
//
// Each proxy has one core to itself; wrk and the fake providers share another. CPU is the proxy's
// own, from the kernel's scheduler statistics. Linux only.
package bench
