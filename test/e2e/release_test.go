//go:build e2e

package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/llm-resilience/operator/test/check"
)

func TestRelease_HasVersionAndChecksums(t *testing.T) {
	t.Parallel()
	_, version, _ := strings.Cut(filepath.Base(*agentImage), ":")
	for _, program := range []string{"./sidecar", "./kubectl-llmrp"} {
		check.NoError(t, check.Contains(mustRun(t, program, "--version"), version))
	}
	check.NoError(t, check.Contains(runOperatorKubectl(t, "exec", "deployment/"+managerName, "--", "/llm-resilience", "--version"), version))

	checksums, err := os.ReadFile(filepath.Join(*releaseDir, "checksums.txt"))
	check.NoError(t, err)
	for _, pattern := range []string{"install.yaml", "*.tgz", "*.tar.gz", "manager_*.image.tar", "sidecar_*.image.tar"} {
		paths, _ := filepath.Glob(filepath.Join(*releaseDir, pattern))
		if len(paths) == 0 {
			t.Errorf("the release has no %s", pattern)
		}
		for _, path := range paths {
			content, err := os.ReadFile(path)
			check.NoError(t, err)
			check.NoError(t, check.Contains(string(checksums), fmt.Sprintf("%x  %s\n", sha256.Sum256(content), filepath.Base(path))))
		}
	}
}
