// Package docs checks the samples, and the YAML and links of the manual, against a real API server.
package docs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/llm-resilience/operator/api/v1alpha1"
	"github.com/llm-resilience/operator/internal/policy"
	"github.com/llm-resilience/operator/internal/policy/manifest"
	"github.com/llm-resilience/operator/test/check"
	"github.com/llm-resilience/operator/test/cluster"
)

const root = "../../"

// yamlBlock also finds the here-documents that shell blocks feed to kubectl.
var yamlBlock = regexp.MustCompile("(?ms)^( *)(?:```ya?ml\n(.*?)^ *```|[^\n]*kubectl [^\n]*<<-? ?'?EOF'?[^\n]*\n(.*?)^ *EOF)$")

// readFiles reads what the patterns match, by its path from the root.
func readFiles(t *testing.T, patterns ...string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	for _, pattern := range patterns {
		paths, err := filepath.Glob(root + pattern)
		check.NoError(t, err)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			check.NoError(t, err)
			texts[strings.TrimPrefix(path, root)] = string(text)
		}
	}
	if len(texts) == 0 {
		t.Fatalf("nothing matches %v", patterns)
	}
	return texts
}

func readManual(t *testing.T) map[string]string {
	t.Helper()
	return readFiles(t, "*.md", "docs/*.md")
}

// findYAMLBlocks returns the manual's YAML, by file and line.
func findYAMLBlocks(t *testing.T) map[string]string {
	t.Helper()
	found := map[string]string{}
	for path, text := range readManual(t) {
		for _, at := range yamlBlock.FindAllStringSubmatchIndex(text, -1) {
			indent, block := text[at[2]:at[3]], yamlBlock.ExpandString(nil, "\n$2$3", text, at)
			found[fmt.Sprintf("%s:%d", path, strings.Count(text[:at[0]], "\n")+1)] = strings.ReplaceAll(string(block), "\n"+indent, "\n")
		}
	}
	return found
}

func TestYAML_IsAcceptedByAPIServer(t *testing.T) {
	c, err := cluster.Start(t.Context(), cluster.Options{})
	if errors.Is(err, cluster.ErrNoAssets) {
		t.Skip(err)
	}
	check.NoError(t, err)
	t.Cleanup(func() { check.NoError(t, c.Stop()) })

	// The samples are stored first, since the manual's pods name their policies.
	for path, text := range readFiles(t, "config/samples/*.yaml") {
		t.Run(path, func(t *testing.T) { applyYAML(t, c, text) })
	}
	for location, text := range findYAMLBlocks(t) {
		t.Run(location, func(t *testing.T) {
			if strings.Contains(text, "\nkind: Kustomization\n") {
				buildOverlay(t, c, text)
				return
			}
			applyYAML(t, c, text, "--dry-run=server")
		})
	}
}

// buildOverlay gives kustomize an overlay, in a directory beside config.
func buildOverlay(t *testing.T, c *cluster.Cluster, text string) {
	t.Helper()
	dir := t.TempDir()
	check.NoError(t, os.CopyFS(filepath.Join(dir, "config"), os.DirFS(root+"config")))
	check.NoError(t, os.CopyFS(dir, fstest.MapFS{"overlay/kustomization.yaml": {Data: []byte(text)}}))
	_, err := c.Kubectl(t.Context(), "", "kustomize", filepath.Join(dir, "overlay"))
	check.NoError(t, err)
}

// applyYAML gives YAML to kubectl, and any policy in it to the sidecar's loader too.
func applyYAML(t *testing.T, c *cluster.Cluster, text string, flags ...string) {
	t.Helper()
	objects, err := manifest.Read([]byte(text))
	if err != nil {
		t.Fatalf("write complete objects, so that they can be checked: %v", err)
	}
	for _, object := range objects {
		check.NoError(t, errors.Join(object.Duplicates...))
		if object.GetKind() == v1alpha1.Kind {
			_, err := policy.LoadAll([]byte(text), object.GetName())
			check.NoError(t, err)
		}
		if name := object.GetNamespace(); name != "" {
			check.NoError(t, client.IgnoreAlreadyExists(c.Client.Create(t.Context(), &corev1.Namespace{Name: name})))
		}
	}
	_, err = c.Kubectl(t.Context(), text, append([]string{"apply", "--validate=strict", "-f", "-"}, flags...)...)
	check.NoError(t, err)
}
