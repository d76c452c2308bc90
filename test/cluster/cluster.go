// Package cluster runs a real API server with the operator installed from config/default, for tests,
// benchmarks and the demo.
//
// The manager is the built binary, on loopback, under its own account's RBAC. No kubelet or
// controller manager runs: nothing starts pods, makes them from workloads or collects garbage.
package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/llm-resilience/operator/api/v1alpha1"
)

// Namespace is where the operator is installed.
const Namespace = "llm-resilience-system"

// ErrNoAssets means that there is no API server to run.
var ErrNoAssets = errors.New("KUBEBUILDER_ASSETS must name a directory with kube-apiserver, etcd and kubectl; `make test` sets it")

// Options configure a cluster. The zero value is an ordinary install.
type Options struct {
	// Manifests are installed instead of config/default.
	Manifests string
	// ManagerArgs are added to the manager's flags.
	ManagerArgs []string
	// ManagerLog gets the managers' output too.
	ManagerLog io.Writer
}

// Cluster is a running API server, with an administrator's access to it.
type Cluster struct {
	*User

	// Root is the directory of this repository.
	Root string
	// Manager is the replica that Start started.
	Manager *Manager

	options  Options
	dir      string
	env      *envtest.Environment
	account  *User
	managers []*Manager
}

// User is one identity's access to the cluster.
type User struct {
	Config *rest.Config
	Client client.Client
	// Kubeconfig is the path of a file.
	Kubeconfig string
}

// Start returns once the manager's webhooks admit requests.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		return nil, ErrNoAssets
	}
	log.SetLogger(logr.Discard())
	dir, err := os.MkdirTemp("", "llm-resilience-cluster-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{options: options, dir: dir}
	for _, step := range []func(context.Context) error{c.findRoot, c.buildManager, c.startAPIServer, c.install, c.startFirstManager} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, c.Stop())
		}
	}
	return c, nil
}

// Stop ends every process and removes the cluster's files. It fails if a manager had crashed.
func (c *Cluster) Stop() error {
	var errs []error
	for _, manager := range c.managers {
		errs = append(errs, manager.Stop())
	}
	if c.env != nil {
		errs = append(errs, c.env.Stop())
	}
	return errors.Join(append(errs, os.RemoveAll(c.dir))...)
}

func (c *Cluster) findRoot(ctx context.Context) error {
	goMod, err := runCommand(exec.CommandContext(ctx, "go", "env", "GOMOD"))
	c.Root = filepath.Dir(strings.TrimSpace(goMod))
	return err
}

func (c *Cluster) startAPIServer(context.Context) (err error) {
	// Never the user's own cluster, whatever USE_EXISTING_CLUSTER says.
	env := &envtest.Environment{UseExistingCluster: new(false), ControlPlaneStartTimeout: waitTimeout, ControlPlaneStopTimeout: waitTimeout}
	if err := c.enableAudit(env.ControlPlane.GetAPIServer()); err != nil {
		return err
	}
	if _, err := env.Start(); err != nil {
		return fmt.Errorf("starting the API server: %w", err)
	}
	c.env = env
	c.User, err = c.AddUser("administrator", "system:masters")
	return err
}

// AddUser gives access under an identity, with whatever rights RBAC grants it.
func (c *Cluster) AddUser(name string, groups ...string) (*User, error) {
	added, err := c.env.AddUser(envtest.User{Name: name, Groups: groups}, &rest.Config{QPS: -1, WarningHandler: rest.NoWarnings{}})
	if err != nil {
		return nil, err
	}
	kubeconfig, err := added.KubeConfig()
	if err != nil {
		return nil, err
	}
	kinds := runtime.NewScheme()
	user := &User{Config: added.Config(), Kubeconfig: filepath.Join(c.dir, rand.Text()+".kubeconfig")}
	if err := errors.Join(scheme.AddToScheme(kinds), v1alpha1.AddToScheme(kinds), os.WriteFile(user.Kubeconfig, kubeconfig, 0o600)); err != nil {
		return nil, err
	}
	user.Client, err = client.New(user.Config, client.Options{Scheme: kinds})
	return user, err
}

// Kubectl runs the real kubectl, and returns all that it printed.
func (u *User) Kubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	// Unlike $KUBECONFIG, the flag never falls back on a default server.
	access := []string{"--kubeconfig=" + u.Kubeconfig, "--cache-dir=" + u.Kubeconfig + ".cache"}
	cmd := exec.CommandContext(ctx, filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kubectl"), slices.Concat(access, args)...)
	cmd.Stdin = strings.NewReader(stdin)
	return runCommand(cmd)
}

// MarkRunning reports a pod as running on 127.0.0.1, as a kubelet would. The manager then polls
// whatever listens on the pod's admin port there.
func (c *Cluster) MarkRunning(ctx context.Context, pod *corev1.Pod) error {
	before := pod.DeepCopy()
	pod.Status.Phase, pod.Status.PodIP, pod.Status.PodIPs = corev1.PodRunning, loopback, []corev1.PodIP{{IP: loopback}}
	return c.Client.Status().Patch(ctx, pod, client.MergeFrom(before))
}

func runCommand(cmd *exec.Cmd) (string, error) {
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s %s: %w: %s", filepath.Base(cmd.Path), strings.Join(cmd.Args[1:], " "), err, bytes.TrimSpace(output))
	}
	return string(output), err
}
