package sidecartest_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	fake "github.com/llm-resilience/operator/test/fakeprovider"
	"github.com/llm-resilience/operator/test/sidecartest"
)

// runWithoutSidecar runs a test for each SDK, streamed and not, with no sidecar: the SDKs validate the fake.
func runWithoutSidecar(t *testing.T, test func(*testing.T, sidecartest.Upstream, sidecartest.Client, sidecartest.Prompt)) {
	for _, sdk := range sidecartest.SDKs {
		for _, stream := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/stream=%t", sdk.Name, stream), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					network := sidecartest.InMemory(t)
					provider := network.StartProvider(fake.Options{Keys: []string{sidecartest.AppKey}})
					test(t, provider, network.Client(sdk, provider.URL), sidecartest.Prompt{Stream: stream})
				})
			})
		}
	}
}

func TestSDKs_CompleteToolLoopWithFake(t *testing.T) {
	runWithoutSidecar(t, func(t *testing.T, provider sidecartest.Upstream, client sidecartest.Client, prompt sidecartest.Prompt) {
		calls := []fake.ToolCall{{ID: "one", Name: "weather", Arguments: `{"city":"Zürich"}`}, {ID: "two", Name: "weather", Arguments: `{"city":"Oslo"}`}}
		usage := fake.Usage{Input: 100, Output: 30, Cached: 60}
		provider.Next(fake.Step{Thinking: "Two cities.", Text: "Let me look.", ToolCalls: calls, Usage: usage})
		prompt.System, prompt.MaxTokens = "Be brief.", 100
		prompt.Tools = []sidecartest.Tool{{Name: "weather", Properties: map[string]any{"city": map[string]any{"type": "string"}}}}

		conversation := client.StartConversation(prompt)
		first := conversation.Send(t.Context())
		if first.Err != nil || first.Text != "Let me look." || !slices.Equal(first.ToolCalls, calls) || first.Usage != usage {
			t.Fatalf("first turn: %v, calls %v, usage %v", first, first.ToolCalls, first.Usage)
		}
		conversation.AddToolResults("rain", "snow")
		second := conversation.Send(t.Context())
		if second.Err != nil || second.Text != provider.Text() || second.Model != client.SDK.Model || second.Stop == "" {
			t.Fatalf("second turn: %v, model %q, stop %q", second, second.Model, second.Stop)
		}
		if sent := provider.Last().Body; !strings.Contains(sent, "snow") || sent != second.Sent {
			t.Errorf("the provider got %s", sent)
		}
	})
}

func TestSDKs_RaiseFakeFailures(t *testing.T) {
	runWithoutSidecar(t, func(t *testing.T, provider sidecartest.Upstream, client sidecartest.Client, prompt sidecartest.Prompt) {
		for _, step := range []fake.Step{
			{Error: fake.Quota}, {Status: 500}, {Fault: fake.Reset}, {Fault: fake.HTML},
			{Fault: fake.Corrupt, After: 2}, {Fault: fake.ErrorEvent, After: 2},
		} {
			provider.Next(step)
			if result := client.SendPrompt(t.Context(), prompt); result.Err == nil {
				t.Errorf("%v was reported as a success: %v", step, result)
			}
		}
		provider.Next(fake.Step{Fault: fake.Cut, After: 2})
		if result := client.SendPrompt(t.Context(), prompt); result.ConnectionErr == nil || result.Stop != "" {
			t.Errorf("a cut: %v", result)
		}
		client.Key = "wrong"
		if result := client.SendPrompt(t.Context(), prompt); result.Err == nil || provider.Last().Rejected == "" {
			t.Errorf("a wrong key: %v", result)
		}
	})
}

func TestFake_AppliesDelaysAndDetectsDisconnect(t *testing.T) {
	runWithoutSidecar(t, func(t *testing.T, provider sidecartest.Upstream, client sidecartest.Client, prompt sidecartest.Prompt) {
		provider.Next(fake.Step{Delay: fake.Seconds(10), FirstToken: fake.Seconds(80), Ping: fake.Seconds(15)})
		if result := client.SendPrompt(t.Context(), prompt); result.Text != provider.Text() || result.TimeToHeaders != 10*time.Second || result.Duration != 90*time.Second {
			t.Errorf("a slow response: %v", result)
		}
		for _, fault := range []fake.Fault{fake.Silence, fake.Stall, fake.Drip} {
			provider.Next(fake.Step{Fault: fault, After: 1})
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			result := client.SendPrompt(ctx, prompt)
			cancel()
			synctest.Wait()
			if result.Duration != time.Minute || !provider.Last().Disconnected {
				t.Errorf("%s: %v, disconnected %t", fault, result, provider.Last().Disconnected)
			}
		}
	})
}

func TestSDKs_ReadFakeEmbeddings(t *testing.T) {
	network := sidecartest.Loopback(t)
	provider := network.StartProvider(fake.Options{})
	for _, sdk := range []sidecartest.SDK{sidecartest.Embeddings, sidecartest.AzureEmbeddings} {
		result := network.Client(sdk, provider.URL).SendPrompt(t.Context(), sidecartest.Prompt{Text: "cat"})
		if !slices.Equal(result.Vector, fake.ComputeVector(sdk.Model, "cat")) {
			t.Errorf("%s: %v, vector %v", sdk.Name, result, result.Vector)
		}
	}
}
