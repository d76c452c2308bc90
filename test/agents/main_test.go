//go:build agents && linux

// Package agents_test runs coding agents and agent frameworks from npm against the sidecar's
// executable. The tests, and so every agent, run in a network namespace that has only loopback.
package agents_test

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// binaryVariable passes the sidecar's path to the test process inside the namespace.
const binaryVariable = "AGENT_TESTS_SIDECAR"

func TestMain(m *testing.M) {
	if os.Getenv(binaryVariable) == "" {
		if err := runInNamespace(); err != nil {
			log.Fatal(err)
		}
		return
	}
	if err := enableLoopback(); err != nil {
		log.Fatalf("enabling the loopback interface: %v", err)
	}
	m.Run()
}

// runInNamespace builds the sidecar, which may download modules, and runs this executable again in new namespaces.
func runInNamespace() error {
	outputDirectory, err := os.MkdirTemp("", "agent-tests")
	if err != nil {
		return err
	}
	defer os.RemoveAll(outputDirectory)
	binary := filepath.Join(outputDirectory, "sidecar")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "../../cmd/sidecar").CombinedOutput(); err != nil {
		return fmt.Errorf("building the sidecar: %w\n%s", err, output)
	}
	command := exec.Command("/proc/self/exe", os.Args[1:]...)
	command.Env, command.Stdout, command.Stderr = append(os.Environ(), binaryVariable+"="+binary), os.Stdout, os.Stderr
	command.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if os.Getuid() != 0 {
		command.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		command.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		command.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	if err := command.Start(); err != nil {
		return fmt.Errorf("creating a network namespace, which needs root or unprivileged user namespaces: %w", err)
	}
	return command.Wait()
}

func enableLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
