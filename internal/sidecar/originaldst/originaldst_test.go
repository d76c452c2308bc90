package originaldst

import (
	"maps"
	"testing"

	"github.com/llm-resilience/operator/internal/provider"
)

func TestParseEnvironment_PrefersHighestRank(t *testing.T) {
	app, worker := Client{"my-app-2", provider.OpenAISDK}, Client{"worker", provider.AnthropicSDK}
	got := ParseEnvironment([]string{
		app.FormatVariableName(10) + "=http://ten/v1\n", app.FormatVariableName(2) + "=http://two/v1", app.FormatVariableName(11) + "=",
		worker.FormatVariableName(0) + "=http://zero?a=b", "PATH=/bin",
	})
	if expected := (map[Client]string{app: "http://ten/v1", worker: "http://zero?a=b"}); !maps.Equal(got, expected) {
		t.Errorf("got %v, expected %v", got, expected)
	}
}
