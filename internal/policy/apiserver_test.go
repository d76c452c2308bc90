package policy_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/llm-resilience/operator/internal/policy"
	"github.com/llm-resilience/operator/test/cluster"
)

// splitFieldErrors splits a rejection message into its heading and its field errors, which an API server
// lists in no fixed order. It drops the server's note that it skipped some rules.
func splitFieldErrors(message string) []string {
	heading, list, _ := strings.Cut(strings.TrimSpace(message), " is invalid: ")
	lines := slices.DeleteFunc(strings.Split(list, "\n* "), func(line string) bool {
		return line == "" || strings.Contains(line, "some validation rules were not checked")
	})
	slices.Sort(lines)
	return append([]string{heading}, lines...)
}

func TestLoad_ErrorsMatchKubectl(t *testing.T) {
	c, err := cluster.Start(t.Context(), cluster.Options{})
	if errors.Is(err, cluster.ErrNoAssets) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Stop(); err != nil {
			t.Error(err)
		}
	})
	getErrors := func(t *testing.T, spec string) (kubectl, load string) {
		kubectl, kubectlErr := c.Kubectl(t.Context(), string(formatManifest(spec)), "apply", "--dry-run=server", "-f", "-")
		_, loadErr := policy.Load(formatManifest(spec), "")
		if kubectlErr == nil || loadErr == nil {
			t.Fatalf("kubectl: %v\nLoad: %v", kubectlErr, loadErr)
		}
		return kubectl, loadErr.Error()
	}

	for _, tt := range slices.Concat(schemaRejections, ruleRejections) {
		t.Run(tt.name, func(t *testing.T) {
			kubectl, load := getErrors(t, tt.spec)
			if diff := cmp.Diff(splitFieldErrors(kubectl), splitFieldErrors(load)); diff != "" {
				t.Errorf("-kubectl +Load:\n%s", diff)
			}
		})
	}
	t.Run("misspelled field", func(t *testing.T) {
		const expected = `strict decoding error: unknown field "spec.retry.maxAtempts"`
		if kubectl, load := getErrors(t, oneProvider+"retry: {maxAtempts: 2}"); !strings.Contains(kubectl, expected) || !strings.Contains(load, expected) {
			t.Errorf("kubectl: %s\nLoad: %s", kubectl, load)
		}
	})
	t.Run("a stored policy gives the config of its file", func(t *testing.T) {
		const path = "testdata/format1/stored-policy.yaml"
		written := strings.Replace(string(mustRead(t, path)), `resourceVersion: "217"`, "", 1)
		stored, err := c.Kubectl(t.Context(), written, "create", "-f", "-", "-o", "yaml")
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(mustLoad(t, []byte(written)), mustLoad(t, []byte(stored))); diff != "" {
			t.Error(diff)
		}
	})
}
