// Package goclients_test checks Go SDKs that restrict plain HTTP against the base URLs that injection sets.
package goclients_test

import (
	"strings"
	"testing"

	"github.com/openai/openai-go/v4"
	"github.com/openai/openai-go/v4/azure"
	"github.com/openai/openai-go/v4/option"

	"github.com/llm-resilience/operator/internal/provider"
	"github.com/llm-resilience/operator/internal/sidecar/originaldst"
	"github.com/llm-resilience/operator/test/fakeprovider"
	"github.com/llm-resilience/operator/test/sidecartest"
)

func TestOpenAIGo_RequiresUnsafeAllowHTTP(t *testing.T) {
	for _, test := range []struct {
		sdk       provider.SDK
		provider  string
		configure func(baseURL string) []option.RequestOption
		allowHTTP option.RequestOption
	}{{
		sdk:      provider.OpenAISDK,
		provider: `{name: upstream, type: OpenAI, baseURL: "$upstream/v1"}`,
		configure: func(baseURL string) []option.RequestOption {
			return []option.RequestOption{option.WithBaseURL(baseURL), option.WithAPIKey(sidecartest.AppKey)}
		},
		allowHTTP: option.WithUnsafeAllowHTTP(),
	}, {
		sdk:      provider.AzureSDK,
		provider: `{name: upstream, type: AzureOpenAI, baseURL: "$upstream"}`,
		configure: func(baseURL string) []option.RequestOption {
			return []option.RequestOption{azure.WithEndpoint(baseURL, "2024-10-21"), azure.WithAPIKey(sidecartest.AppKey)}
		},
		allowHTTP: azure.WithUnsafeAllowHTTP(),
	}} {
		t.Run(string(test.sdk), func(t *testing.T) {
			network := sidecartest.Loopback(t)
			upstream := network.StartProvider(fakeprovider.Options{Name: "upstream", Keys: []string{sidecartest.AppKey}})
			sidecar := network.Start("providers: [" + test.provider + "]")
			options := test.configure(sidecar.URL + originaldst.Client{Container: "app", SDK: test.sdk}.BasePath())
			request := openai.ChatCompletionNewParams{
				Model:    sidecartest.Chat.Model,
				Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("Hello")},
			}

			// Unlike NewClient, a service reads no key or URL from the environment.
			service := openai.NewChatCompletionService(options...)
			_, err := service.New(t.Context(), request)
			if err == nil || !strings.Contains(err.Error(), "authenticated requests require HTTPS") || upstream.Count() != 0 {
				t.Fatalf("without the option: error = %v after %d requests, expected the SDK's HTTPS error and none", err, upstream.Count())
			}

			service = openai.NewChatCompletionService(append(options, test.allowHTTP)...)
			completion, err := service.New(t.Context(), request)
			if err != nil {
				t.Fatalf("with the option: %v", err)
			}
			if text := completion.Choices[0].Message.Content; text != upstream.Text() {
				t.Errorf("with the option: text = %q, expected %q", text, upstream.Text())
			}
		})
	}
}
