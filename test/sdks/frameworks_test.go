//go:build sdks

package sdks_test

import (
	"fmt"
	"strings"
	"testing"

	fake "github.com/llm-resilience/operator/test/fakeprovider"
	"github.com/llm-resilience/operator/test/sidecartest"
)

// acrossVendors picks the fallback's vendor by the model that the app asks for.
const acrossVendors = `fallbackChains:
	- {name: gpt-claude, match: {models: [gpt-5.5]}, targets: [{provider: openai}, {provider: anthropic-b, model: claude-sonnet-5}]}
	- {name: gpt-gemini, match: {models: [gpt-5.4-mini]}, targets: [{provider: openai}, {provider: gemini-b, model: gemini-3.1-pro-preview}]}
	- {name: claude-gpt, match: {models: [claude-sonnet-5]}, targets: [{provider: anthropic}, {provider: openai-b, model: gpt-5.5}]}
	- {name: claude-gemini, match: {models: [claude-opus-5]}, targets: [{provider: anthropic}, {provider: gemini-b, model: gemini-3.1-pro-preview}]}`

var textAndThinking = fake.Step{Thinking: "I need the weather.", Text: "Let me look."}

func withWeatherCalls(step fake.Step, cities ...string) fake.Step {
	for _, city := range cities {
		step.ToolCalls = append(step.ToolCalls, fake.ToolCall{Name: "weather", Arguments: fmt.Sprintf(`{"city":%q}`, city)})
	}
	return step
}

// The primary asks for one tool call, then fails; another vendor asks for two more; the primary
// recovers and responds.
func TestFrameworks_FinishToolRunAcrossFailover(t *testing.T) {
	binary := sidecartest.Build(t)
	nodePod, pythonPod := startPod(t, binary, node, acrossVendors), startPod(t, binary, python, acrossVendors)
	gpts, claudes, either := []string{"gpt-5.5", "gpt-5.4-mini"}, []string{"claude-sonnet-5", "claude-opus-5"}, []bool{false, true}
	for _, framework := range []struct {
		pod     *pod
		caller  string
		models  []string
		streams []bool
		// turn is what a model says beside its calls.
		turn fake.Step
	}{
		{nodePod, "agents", gpts, either, textAndThinking},
		{nodePod, "vercelOpenAI", gpts, either, fake.Step{}},
		{nodePod, "vercelOpenAIUnstored", gpts, either, textAndThinking},
		{nodePod, "vercelAnthropic", claudes, either, textAndThinking},
		{pythonPod, "messagesToolLoop", claudes, []bool{true}, textAndThinking},
	} {
		for _, model := range framework.models {
			for _, stream := range framework.streams {
				t.Run(fmt.Sprintf("%s/%s/stream=%t", framework.caller, model, stream), func(t *testing.T) {
					checkToolRun(t, framework.pod, call{Caller: framework.caller, Model: model, Stream: stream}, framework.turn)
				})
			}
		}
	}
}

func checkToolRun(t *testing.T, p *pod, c call, turn fake.Step) {
	p.loadScripts([]fake.Step{withWeatherCalls(turn, "Oslo"), down, down}, []fake.Step{withWeatherCalls(turn, "Lima", "Quito")})
	r := p.sendCall(t, c)
	second, third := p.b.Last(), p.a.Last()
	if r.Text != fromA || p.a.Count() != 4 || p.b.Count() != 1 {
		t.Fatalf("got %+v, after %d requests to A and %d to B\nA rejected %q, and B %q\nA last got %s",
			r, p.a.Count(), p.b.Count(), third.Rejected, second.Rejected, third.Body)
	}
	if second.API == third.API || !strings.Contains(second.Body, "Sunny in Oslo") {
		t.Errorf("the fallback got, as %s: %s", second.API, second.Body)
	}
	for _, city := range []string{"Oslo", "Lima", "Quito"} {
		if !strings.Contains(third.Body, "Sunny in "+city) {
			t.Errorf("the last turn lacks the result for %s: %s", city, third.Body)
		}
	}
}
