// Package operator_test tests the built manager and its manifests against a real API server.
package operator_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/llm-resilience/operator/test/check"
	"github.com/llm-resilience/operator/test/cluster"
)

// fastPollFlag shortens every wait that derives from the poll interval.
const fastPollFlag = "--poll-interval=200ms"

var (
	started *cluster.Cluster
	// getSharedCluster is the cluster of the tests that keep to a namespace of their own.
	getSharedCluster = sync.OnceValues(func() (_ *cluster.Cluster, err error) {
		started, err = cluster.Start(context.Background(), cluster.Options{ManagerArgs: []string{fastPollFlag}})
		return started, err
	})
)

func TestMain(m *testing.M) {
	code := m.Run()
	if started != nil {
		if code != 0 {
			fmt.Fprint(os.Stderr, started.Manager.Log())
		}
		if err := started.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

// startOwnCluster is for the tests that break or replace a part of the installation.
func startOwnCluster(t *testing.T, options cluster.Options) *cluster.Cluster {
	t.Helper()
	options.ManagerArgs = append(options.ManagerArgs, fastPollFlag)
	c, err := cluster.Start(t.Context(), options)
	skipWithoutAssets(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(c.Manager.Log())
		}
		if err := c.Stop(); err != nil {
			t.Error(err)
		}
	})
	return c
}

func skipWithoutAssets(t *testing.T, err error) {
	t.Helper()
	if errors.Is(err, cluster.ErrNoAssets) {
		t.Skip(err)
	}
	check.NoError(t, err)
}
