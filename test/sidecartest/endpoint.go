package sidecartest

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/llm-resilience/operator/internal/sidecar/status"
	"github.com/llm-resilience/operator/test/check"
)

// Endpoint is a running sidecar as its pod sees it: two ports, two directories and a log.
type Endpoint struct {
	URL, AdminURL             string
	SecretsDir, ConfigMapsDir string

	network *Network
	admin   *http.Client
	log     *logBuffer
}

func (n *Network) newEndpoint(secrets, configMaps map[string]string) Endpoint {
	e := Endpoint{SecretsDir: n.tb.TempDir(), ConfigMapsDir: n.tb.TempDir(), network: n, admin: n.HTTPClient(), log: &logBuffer{}}
	for name, content := range secrets {
		e.WriteSecret(name, content)
	}
	for name, content := range configMaps {
		e.write(filepath.Join(e.ConfigMapsDir, name), content)
	}
	n.tb.Cleanup(func() {
		if n.tb.Failed() {
			n.tb.Logf("the sidecar's log:\n%.4000s", e.Log())
		}
	})
	return e
}

// WriteSecret sets the file at "name/key".
func (e Endpoint) WriteSecret(name, content string) {
	e.write(filepath.Join(e.SecretsDir, name), content)
}

func (e Endpoint) write(path, content string) {
	check.NoError(e.network.tb, os.MkdirAll(filepath.Dir(path), 0o700))
	check.NoError(e.network.tb, os.WriteFile(path, []byte(content), 0o600))
}

// Client returns an application that is pointed at the sidecar.
func (e Endpoint) Client(sdk SDK) Client { return e.network.Client(sdk, e.URL) }

// Log is all that the sidecar has logged.
func (e Endpoint) Log() string { return e.log.String() }

// ClearLog empties the log, which a long run would otherwise fill.
func (e Endpoint) ClearLog() { e.log.reset() }

// Get returns a page of the admin port.
func (e Endpoint) Get(path string) string {
	response, err := e.admin.Get(e.AdminURL + path)
	check.NoError(e.network.tb, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check.NoError(e.network.tb, err)
	if response.StatusCode != http.StatusOK {
		e.network.tb.Fatalf("%s: %s", path, response.Status)
	}
	return string(body)
}

// FetchStatus is the sidecar's own report.
func (e Endpoint) FetchStatus() status.Report {
	var report status.Report
	check.NoError(e.network.tb, json.Unmarshal([]byte(e.Get(status.Path)), &report))
	return report
}

// FetchSamples is every series on /metrics.
func (e Endpoint) FetchSamples() model.Vector {
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(e.Get("/metrics")))
	check.NoError(e.network.tb, err)
	var all model.Vector
	for _, family := range families {
		samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, family)
		check.NoError(e.network.tb, err)
		all = append(all, samples...)
	}
	return all
}

// SumMetric sums the series of a name, less its llm_resilience_ prefix, that have each "label=value".
func (e Endpoint) SumMetric(name string, labels ...string) float64 {
	labels = append(slices.Clip(labels), model.MetricNameLabel+"=llm_resilience_"+name)
	sum := 0.0
	for _, sample := range e.FetchSamples() {
		lacks := func(label string) bool {
			key, value, _ := strings.Cut(label, "=")
			return string(sample.Metric[model.LabelName(key)]) != value
		}
		if !slices.ContainsFunc(labels, lacks) {
			sum += float64(sample.Value)
		}
	}
	return sum
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func (b *logBuffer) reset() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.text.Reset()
}
