//go:build e2e

package e2e

import (
	"errors"
	"net"
	"net/http"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/llm-resilience/operator/test/check"
	"github.com/llm-resilience/operator/test/fakeprovider"
)

// A provider is a pod of the fake provider.
type provider struct {
	fixture *fixture
	name    string
	// url is its base URL for OpenAI's SDK, inside the cluster.
	url string
}

func (f *fixture) startProvider(name string, keys ...string) provider {
	f.t.Helper()
	port := strconv.Itoa(podPort)
	args := []string{"--name", name, "--listen", ":" + port, "--record", "1"}
	for _, key := range keys {
		args = append(args, "--key", key)
	}
	pod := &corev1.Pod{Name: name, Spec: newServerPod("provider", *providerImage, args...)}
	f.create(pod)
	poller.WaitUntil(f.t, name+" is up", func() error {
		return errors.Join(f.callPod(name, http.MethodGet, fakeprovider.HealthPath, nil, nil), f.get(name, pod))
	})
	return provider{fixture: f, name: name, url: "http://" + net.JoinHostPort(pod.Status.PodIP, port) + "/v1"}
}

// getAnthropicURL returns its base URL for Anthropic's SDK, inside the cluster.
func (p provider) getAnthropicURL() string { return strings.TrimSuffix(p.url, "/v1") }

func (p provider) loadScript(script fakeprovider.Script) {
	p.fixture.t.Helper()
	check.NoError(p.fixture.t, p.fixture.callPod(p.name, http.MethodPut, fakeprovider.ScriptPath, script, nil))
}

func (p provider) setDefaultStep(step fakeprovider.Step) {
	p.fixture.t.Helper()
	p.loadScript(fakeprovider.Script{Default: step})
}

func (p provider) startOutage() { p.setDefaultStep(fakeprovider.Step{Error: fakeprovider.ServerError}) }
func (p provider) endOutage()   { p.setDefaultStep(fakeprovider.Step{}) }

// fetchLog returns the count of all requests, and the latest one.
func (p provider) fetchLog() fakeprovider.Log {
	p.fixture.t.Helper()
	var log fakeprovider.Log
	check.NoError(p.fixture.t, p.fixture.callPod(p.name, http.MethodGet, fakeprovider.RequestsPath, nil, &log))
	return log
}

// getText returns the complete text of its default response.
func (p provider) getText() string {
	return fakeprovider.New(fakeprovider.Options{Name: p.name}).Text()
}
