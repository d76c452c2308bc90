package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"syscall"
)

// SidecarImage is what the manager injects.
const SidecarImage = "localhost/llm-resilience/sidecar:dev"

// Manager is one running replica.
type Manager struct {
	// Process is there to be measured.
	Process *os.Process

	webhookPort, metricsPort int32
	log                      string
	exited                   chan struct{}
	exit                     error
}

// buildManager builds with the race detector if this program has it.
func (c *Cluster) buildManager(ctx context.Context) error {
	args := []string{"build", "-buildvcs=false", "-ldflags=-w", "-o", filepath.Join(c.dir, "manager")}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	_, err := runCommand(exec.CommandContext(ctx, "go", append(args, filepath.Join(c.Root, "cmd", "manager"))...))
	return err
}

func (c *Cluster) startFirstManager(ctx context.Context) (err error) {
	if c.Manager, err = c.StartManager(ctx); err != nil {
		return err
	}
	return c.RouteWebhooks(ctx, c.Manager)
}

// StartManager starts another replica and waits until it is ready. RouteWebhooks sends the webhooks to it.
func (c *Cluster) StartManager(ctx context.Context) (*Manager, error) {
	ports, err := FindFreePorts(3)
	if err != nil {
		return nil, err
	}
	logFile, err := os.CreateTemp(c.dir, "manager-*.log")
	if err != nil {
		return nil, err
	}
	m := &Manager{webhookPort: ports[0], metricsPort: ports[1], log: logFile.Name(), exited: make(chan struct{})}
	cmd := exec.Command(filepath.Join(c.dir, "manager"), append([]string{
		"--kubeconfig=" + c.account.Kubeconfig,
		"--sidecar-image=" + SidecarImage,
		"--webhook-host=" + loopback,
		fmt.Sprintf("--webhook-port=%d", m.webhookPort),
		fmt.Sprintf("--metrics-listen=%s:%d", loopback, m.metricsPort),
		fmt.Sprintf("--health-listen=%s:%d", loopback, ports[2]),
	}, c.options.ManagerArgs...)...)
	cmd.Stderr = logFile
	if c.options.ManagerLog != nil {
		cmd.Stderr = io.MultiWriter(logFile, c.options.ManagerLog)
	}
	// In a group of its own, so that a Ctrl-C leaves the order of stopping to Stop.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, logFile.Close())
	}
	m.Process = cmd.Process
	c.managers = append(c.managers, m)

	alive, died := context.WithCancel(ctx)
	go func() {
		defer close(m.exited)
		defer died()
		m.exit = errors.Join(cmd.Wait(), logFile.Close())
	}()
	if err := Poller.Poll(alive, "the manager", func() error { _, err := fetchText(alive, ports[2], "/readyz"); return err }); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, m.Log())
	}
	return m, nil
}

// Stop ends the replica as the kubelet would. It fails if the manager did not exit cleanly.
func (m *Manager) Stop() error {
	_ = m.Process.Signal(syscall.SIGTERM) // It may have exited already.
	<-m.exited
	if m.exit != nil {
		return fmt.Errorf("the manager: %w\n%s", m.exit, m.Log())
	}
	return nil
}

// Kill ends the replica as a crash would, with its Lease still held.
func (m *Manager) Kill() error {
	err := m.Process.Kill()
	<-m.exited
	m.exit = nil
	return err
}

// Log returns what the replica has logged.
func (m *Manager) Log() string {
	text, err := os.ReadFile(m.log)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// FetchMetrics returns the replica's metrics as text.
func (m *Manager) FetchMetrics(ctx context.Context) (string, error) {
	return fetchText(ctx, m.metricsPort, "/metrics")
}

func fetchText(ctx context.Context, port int32, path string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+net.JoinHostPort(loopback, fmt.Sprint(port))+path, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", response.Status, body)
	}
	return string(body), err
}

// FindFreePorts finds ports of the loopback address on which nothing listens.
func FindFreePorts(n int) (ports []int32, err error) {
	for range n {
		listener, err := net.Listen("tcp", loopback+":0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports = append(ports, int32(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}
