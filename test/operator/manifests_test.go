package operator_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/llm-resilience/operator/test/check"
	"github.com/llm-resilience/operator/test/cluster"
)

const (
	root  = "../.."
	chart = root + "/charts/llm-resilience"
)

func runTool(t *testing.T, name string, args ...string) (string, error) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		t.Skip(err)
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		err = errors.Join(err, errors.New(stderr.String()))
	}
	return string(output), err
}

func renderChart(t *testing.T, flags ...string) string {
	t.Helper()
	manifests, err := runTool(t, "helm", append([]string{"template", "llm-resilience", chart,
		"--kube-version=1.30.0", "--namespace", cluster.Namespace}, flags...)...)
	check.NoError(t, err)
	return manifests
}

// renderOverlay builds an overlay of config/default.
func renderOverlay(t *testing.T, overlay string, more ...string) string {
	t.Helper()
	dir := t.TempDir()
	check.NoError(t, os.CopyFS(filepath.Join(dir, "config"), os.DirFS(root+"/config")))
	resources := "resources: [" + strings.Join(append(more, "config/default"), ", ") + "]\n"
	check.NoError(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(resources+overlay), 0o600))
	manifests, err := runTool(t, filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kubectl"), "kustomize", dir)
	check.NoError(t, err)
	return manifests
}

// parseObjects keys manifests by kind, namespace and name.
func parseObjects(t *testing.T, manifests string) map[string]map[string]any {
	t.Helper()
	objects := map[string]map[string]any{}
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests)); ; {
		var object unstructured.Unstructured
		err := decoder.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		if check.NoError(t, err); object.Object != nil {
			objects[object.GetKind()+"/"+object.GetNamespace()+"/"+object.GetName()] = object.Object
		}
	}
}

func TestChart_MatchesKustomize(t *testing.T) {
	for name, test := range map[string]struct {
		values, overlay string
		more            []string
	}{
		"by default": {values: "touchPods=true"},
		"with other images": {
			values: "manager.image=registry.test/m:v1,sidecar.image=registry.test/s:v2",
			overlay: `images:
  - {name: localhost/llm-resilience/manager, newName: registry.test/m, newTag: v1}
  - {name: localhost/llm-resilience/sidecar, newName: registry.test/s, newTag: v2}`,
		},
		"with monitoring": {
			values: "monitoring.podMonitor.enabled=true,monitoring.prometheusRule.enabled=true,monitoring.dashboard.enabled=true",
			more:   []string{"config/monitoring"},
		},
		"with the manager tuned": {
			values: "manager.replicas=3,manager.args={--log-level=debug},manager.container.resources.limits.memory=1Gi,manager.pod.spec.priorityClassName=high",
			overlay: `patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/replicas, value: 3}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --log-level=debug}
      - {op: add, path: /spec/template/spec/containers/0/resources/limits/memory, value: 1Gi}
      - {op: add, path: /spec/template/spec/priorityClassName, value: high}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			expected := parseObjects(t, renderOverlay(t, test.overlay, test.more...))
			got := parseObjects(t, renderChart(t, "--set", test.values))

			// Helm makes the namespace itself, and must be told to leave the CRD when it uninstalls.
			delete(expected, "Namespace//"+cluster.Namespace)
			check.NoError(t, unstructured.SetNestedField(expected["CustomResourceDefinition//llmresiliencepolicies.llmresilience.dev"],
				"keep", "metadata", "annotations", "helm.sh/resource-policy"))
			if diff := cmp.Diff(expected, got); diff != "" {
				t.Errorf("-kustomize +helm:\n%s", diff)
			}
		})
	}
}

func TestManifests_OmitRuntimeManagedFields(t *testing.T) {
	for name, object := range parseObjects(t, renderOverlay(t, "")) {
		if strings.HasPrefix(name, "Secret/") {
			t.Errorf("%s is in the manifests", name)
		}
		webhooks, _, _ := unstructured.NestedSlice(object, "webhooks")
		for _, webhook := range webhooks {
			if _, found, _ := unstructured.NestedFieldNoCopy(webhook.(map[string]any), "clientConfig", "caBundle"); found {
				t.Errorf("%s has a caBundle", name)
			}
		}
	}
}

func TestChart_UsesReleaseNamespace(t *testing.T) {
	if manifests := renderChart(t, "--namespace=platform"); strings.Contains(manifests, cluster.Namespace) {
		t.Errorf("%s remains in:\n%s", cluster.Namespace, manifests)
	}
}

func TestChart_RejectsInvalidValues(t *testing.T) {
	for flag, substrings := range map[string]string{
		"--namespace=default":                      "give it one of its own",
		"--set=namespaces={llm-resilience-system}": "give it one of its own",
		"--set=touchpods=false":                    "touchpods",
	} {
		_, err := runTool(t, "helm", "template", "llm-resilience", chart, "--kube-version=1.30.0", "--namespace", cluster.Namespace, flag)
		if err == nil || !strings.Contains(err.Error(), substrings) {
			t.Errorf("%s: got %v, expected an error with %q", flag, err, substrings)
		}
	}
}
