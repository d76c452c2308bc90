package controllers

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/llm-resilience/operator/internal/injected"
)

func TestTrimPod_KeepsOnlyFieldsThatPollingNeeds(t *testing.T) {
	const (
		spec = `containers: [{name: bulk, env: [{name: bulk}]}], volumes: [{name: bulk}],
  initContainers: [{name: bulk}, {name: llm-resilience, args: [bulk], ports: [{name: llmrp-admin, containerPort: 18081}]}]`
		running = `status: {phase: Running, podIP: 10.0.0.1, message: bulk}`
	)
	for pod, expected := range map[string]bool{
		`{metadata: {annotations: {bulk: bulk}, managedFields: [{manager: bulk}]}, spec: {` + spec + `}, ` + running + `}`:                  true,
		`{spec: {` + spec + `}, status: {phase: Pending, podIP: 10.0.0.1, initContainerStatuses: [{name: llm-resilience, started: true}]}}`: true,
		`{spec: {` + spec + `}, status: {phase: Pending, podIP: 10.0.0.1, initContainerStatuses: [{name: llm-resilience}]}}`:                false,
		`{metadata: {deletionTimestamp: "2030-01-01T00:00:00Z"}, spec: {` + spec + `}, ` + running + `}`:                                    false,
		`{spec: {hostNetwork: true, ` + spec + `}, ` + running + `}`:                                                                        false,
		`{spec: {containers: [{name: bulk}]}, ` + running + `}`:                                                                             false,
	} {
		var fullPod corev1.Pod
		if err := yaml.UnmarshalStrict([]byte(pod), &fullPod); err != nil {
			t.Fatal(err)
		}
		// A pod that comes by a list is trimmed twice.
		trimmed := trimPod(trimPod(&fullPod))
		if injected.IsRunning(trimmed) != expected {
			t.Errorf("%s: expected running to be %v", pod, expected)
		}
		if kept, err := json.Marshal(trimmed); err != nil || strings.Contains(string(kept), "bulk") {
			t.Errorf("the cache keeps %s, %v", kept, err)
		}
	}
}
