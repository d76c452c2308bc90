package protocol

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// TestParseStopReason_KnowsEverySDKValue fails when an upgraded SDK gains a stop reason.
func TestParseStopReason_KnowsEverySDKValue(t *testing.T) {
	for _, source := range []struct{ module, file, enum string }{
		{"github.com/anthropics/anthropic-sdk-go/v2", "betamessage.go", "BetaStopReason"},
		{"github.com/openai/openai-go/v4", "responses/response.go", "ResponseStatus"},
		{"google.golang.org/genai", "types.go", "FinishReason"},
	} {
		directory, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", source.module).Output()
		if err != nil {
			t.Fatal(err)
		}
		text, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(directory)), source.file))
		values := regexp.MustCompile(`\s`+source.enum+` = "(\w+)"`).FindAllSubmatch(text, -1)
		if err != nil || len(values) == 0 {
			t.Fatalf("no values of %s in %s: %v", source.enum, source.file, err)
		}
		for _, value := range values {
			if ParseStopReason(string(value[1])) == StopUnknown {
				t.Errorf("%s %q has no meaning", source.enum, value[1])
			}
		}
	}
}
