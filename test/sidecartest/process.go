package sidecartest

import (
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/llm-resilience/operator/test/check"
)

// waitTimeout bounds a wait for another process. It is generous, since the machine may be busy.
const waitTimeout = time.Minute

// Poller waits for another process.
var Poller = check.Poller{Timeout: waitTimeout, MaxInterval: 10 * time.Millisecond}

// Binary is the path of the sidecar's executable.
type Binary string

// Build compiles the sidecar for a test and its subtests.
func Build(tb testing.TB) Binary {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "sidecar")
	build := exec.CommandContext(tb.Context(), "go", "build", "-buildvcs=false", "-o", path, "github.com/llm-resilience/operator/cmd/sidecar")
	if output, err := build.CombinedOutput(); err != nil {
		tb.Fatalf("building the sidecar: %v\n%s", err, output)
	}
	return Binary(path)
}

// Process is the sidecar's executable, running.
type Process struct {
	Endpoint
	command *exec.Cmd
	exited  chan struct{}
}

// Exec starts the sidecar on a loopback network, with the setup's files and environment. The
// arguments name its config or policy, and any limits.
func (n *Network) Exec(binary Binary, setup Setup, args ...string) *Process {
	n.tb.Helper()
	p := &Process{Endpoint: n.newEndpoint(setup.Secrets, setup.ConfigMaps), exited: make(chan struct{})}
	p.command = exec.Command(string(binary), append([]string{
		"--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0", "--secrets-dir", p.SecretsDir, "--configmaps-dir", p.ConfigMapsDir,
	}, args...)...)
	p.command.Env, p.command.Stderr = n.expandAll(setup.Environ), p.log
	check.NoError(p.network.tb, p.command.Start())
	go func() {
		defer close(p.exited)
		_ = p.command.Wait()
	}()
	n.tb.Cleanup(func() {
		_ = p.command.Process.Kill()
		<-p.exited
	})

	var serving gjson.Result
	Poller.WaitUntil(n.tb, "the sidecar serves", func() error {
		serving = gjson.Get(p.Log(), `..#(msg=="serving")`)
		return check.True(serving.Exists() && strings.HasSuffix(p.Log(), "\n"))
	})
	p.URL, p.AdminURL = n.AllowAddress(serving.Get("listen").Str), n.AllowAddress(serving.Get("admin").Str)
	return p
}

// Terminate sends SIGTERM.
func (p *Process) Terminate() { check.NoError(p.network.tb, p.command.Process.Signal(syscall.SIGTERM)) }

// ExitCode waits for the process to end.
func (p *Process) ExitCode() int {
	select {
	case <-p.exited:
	case <-time.After(waitTimeout):
		p.network.tb.Fatal("the sidecar is still running")
	}
	return p.command.ProcessState.ExitCode()
}

// AllowAddress lets the network dial an address at which a process of the test listens.
func (n *Network) AllowAddress(address string) (url string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.listeners[address] = nil
	return "http://" + address
}

// PID is the process's id.
func (p *Process) PID() int { return p.command.Process.Pid }
