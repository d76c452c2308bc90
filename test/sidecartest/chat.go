package sidecartest

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/openai/openai-go/v4"
	"github.com/openai/openai-go/v4/option"

	"github.com/llm-resilience/operator/internal/provider"
	"github.com/llm-resilience/operator/test/fakeprovider"
)

// buildOpenAIOptions leave the environment out. For Azure they give the paths and the key that
// AzureOpenAI clients send, without the Azure identity libraries.
func buildOpenAIOptions(c Client, model string, client *http.Client) []option.RequestOption {
	options := []option.RequestOption{option.WithHTTPClient(client), option.WithMaxRetries(c.getMaxRetries()), option.WithAPIKey(c.Key)}
	// Over http the SDK bypasses a custom transport, so it is given https, which the transport reverts.
	c.BaseURL = strings.Replace(c.BaseURL, "http://", "https://", 1)
	if c.SDK.Type != provider.AzureOpenAI {
		return append(options, option.WithBaseURL(c.BaseURL))
	}
	return append(options,
		option.WithBaseURL(c.BaseURL+"/openai/deployments/"+url.PathEscape(model)),
		option.WithQuery("api-version", "2024-10-21"),
		option.WithHeader("Api-Key", c.Key))
}

type chatSession struct {
	service openai.ChatCompletionService
	params  openai.ChatCompletionNewParams
	stream  bool
}

func openChat(c Client, prompt Prompt, client *http.Client) session {
	s := &chatSession{service: openai.NewChatCompletionService(buildOpenAIOptions(c, prompt.Model, client)...), stream: prompt.Stream}
	s.params.Model = prompt.Model
	if prompt.System != "" {
		s.params.Messages = append(s.params.Messages, openai.SystemMessage(prompt.System))
	}
	if prompt.MaxTokens > 0 {
		s.params.MaxCompletionTokens = openai.Int(int64(prompt.MaxTokens))
	}
	if prompt.Stream {
		s.params.StreamOptions.IncludeUsage = openai.Bool(true)
	}
	for _, tool := range prompt.Tools {
		s.params.Tools = append(s.params.Tools, openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{
			Name: tool.Name, Description: openai.String(tool.Description), Parameters: tool.buildSchema(),
		}))
	}
	return s
}

func (s *chatSession) addUserMessage(text string) {
	s.params.Messages = append(s.params.Messages, openai.UserMessage(text))
}

func (s *chatSession) addToolResults(calls []fakeprovider.ToolCall, results []string) {
	for i, call := range calls {
		s.params.Messages = append(s.params.Messages, openai.ToolMessage(results[i], call.ID))
	}
}

func (s *chatSession) send(ctx context.Context, result *CallResult) error {
	completion, err := s.createCompletion(ctx)
	if completion == nil || len(completion.Choices) == 0 {
		return err
	}
	choice, usage := completion.Choices[0], completion.Usage
	result.ID, result.Model, result.Text, result.Stop = completion.ID, completion.Model, choice.Message.Content, choice.FinishReason
	result.Usage = newUsage(usage.PromptTokens, usage.CompletionTokens, usage.PromptTokensDetails.CachedTokens, usage.CompletionTokensDetails.ReasoningTokens)
	for _, call := range choice.Message.ToolCalls {
		result.ToolCalls = append(result.ToolCalls, fakeprovider.ToolCall{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
	}
	if err == nil {
		s.params.Messages = append(s.params.Messages, choice.Message.ToParam())
	}
	return err
}

func (s *chatSession) createCompletion(ctx context.Context) (*openai.ChatCompletion, error) {
	if !s.stream {
		return s.service.New(ctx, s.params)
	}
	stream := s.service.NewStreaming(ctx, s.params)
	defer stream.Close()
	var accumulated openai.ChatCompletionAccumulator
	for stream.Next() {
		if !accumulated.AddChunk(stream.Current()) {
			return &accumulated.ChatCompletion, errors.New("the SDK's accumulator rejected a chunk")
		}
	}
	return &accumulated.ChatCompletion, stream.Err()
}

func newUsage[N int32 | int64](input, output, cached, reasoning N) fakeprovider.Usage {
	return fakeprovider.Usage{Input: int(input), Output: int(output), Cached: int(cached), Reasoning: int(reasoning)}
}
