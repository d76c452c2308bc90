package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	corev1 "k8s.io/api/core/v1"
)

const model = "claude-sonnet-5"

type agent struct{ client anthropic.Client }

// newAgent takes its base URL from the pod's environment, and nothing from this machine's.
func newAgent(pod *corev1.Pod) agent {
	var baseURL string
	for _, variable := range pod.Spec.Containers[0].Env {
		if variable.Name == "ANTHROPIC_BASE_URL" {
			baseURL = variable.Value
		}
	}
	return agent{anthropic.NewClient(option.WithoutEnvironmentDefaults(), option.WithoutOpenTelemetry(),
		option.WithBaseURL(baseURL), option.WithAPIKey(formatKey("Claude")), option.WithMaxRetries(0))}
}

// callResult is a response's text, and the sidecar's headers on it.
type callResult struct {
	text                            string
	outcome, target, attempts, errs string
	duration                        time.Duration
}

// sendRequest fails unless the response comes from the expected target.
func (a agent) sendRequest(ctx context.Context, question, expected string) (callResult, error) {
	var response *http.Response
	start := time.Now()
	message, err := a.client.Messages.New(ctx, anthropic.MessageNewParams{
		Model:     model,
		MaxTokens: 1024,
		Messages:  []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(question))},
	}, option.WithResponseInto(&response))
	if err != nil {
		return callResult{}, err
	}
	header := func(name string) string { return response.Header.Get("X-LLM-Resilience-" + name) }
	got := callResult{message.Content[0].Text, header("Outcome"), header("Target"), header("Attempts"), header("Errors"), time.Since(start)}
	if got.target != expected {
		return callResult{}, fmt.Errorf("expected a response from %s, got %+v", expected, got)
	}
	return got, nil
}

func (r callResult) print() {
	fmt.Printf("  %q\n", r.text)
	fmt.Printf("    %s, from %s, attempts %s, %.1fs\n", r.outcome, r.target, r.attempts, r.duration.Seconds())
	if r.errs != "" {
		fmt.Printf("    after %s\n", r.errs)
	}
}
