package sidecartest

import (
	"cmp"
	"context"
	"net/http"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/llm-resilience/operator/test/fakeprovider"
)

type messagesSession struct {
	service anthropic.MessageService
	params  anthropic.MessageNewParams
	stream  bool
}

func openMessages(c Client, prompt Prompt, client *http.Client) session {
	sdk := anthropic.NewClient(option.WithoutEnvironmentDefaults(), option.WithoutOpenTelemetry(),
		option.WithBaseURL(c.BaseURL), option.WithHTTPClient(client), option.WithAPIKey(c.Key), option.WithMaxRetries(c.getMaxRetries()))
	s := &messagesSession{service: sdk.Messages, stream: prompt.Stream}
	s.params.Model, s.params.MaxTokens = prompt.Model, int64(cmp.Or(prompt.MaxTokens, 1024))
	if prompt.System != "" {
		s.params.System = []anthropic.TextBlockParam{{Text: prompt.System}}
	}
	for _, tool := range prompt.Tools {
		s.params.Tools = append(s.params.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{
			Name: tool.Name, Description: anthropic.String(tool.Description),
			InputSchema: anthropic.ToolInputSchemaParam{Type: "object", Properties: tool.buildSchema()["properties"]},
		}})
	}
	return s
}

func (s *messagesSession) addUserMessage(text string) {
	s.params.Messages = append(s.params.Messages, anthropic.NewUserMessage(anthropic.NewTextBlock(text)))
}

func (s *messagesSession) addToolResults(calls []fakeprovider.ToolCall, results []string) {
	var blocks []anthropic.ContentBlockParamUnion
	for i, call := range calls {
		blocks = append(blocks, anthropic.NewToolResultBlock(call.ID, results[i], false))
	}
	s.params.Messages = append(s.params.Messages, anthropic.NewUserMessage(blocks...))
}

func (s *messagesSession) send(ctx context.Context, result *CallResult) error {
	message, err := s.createMessage(ctx)
	if message == nil {
		return err
	}
	usage := message.Usage
	result.ID, result.Model, result.Stop = message.ID, message.Model, string(message.StopReason)
	result.Usage = newUsage(usage.InputTokens+usage.CacheReadInputTokens+usage.CacheCreationInputTokens, usage.OutputTokens, usage.CacheReadInputTokens, 0)
	for _, block := range message.Content {
		result.Text += block.Text
		if block.Type == "tool_use" {
			result.ToolCalls = append(result.ToolCalls, fakeprovider.ToolCall{ID: block.ID, Name: block.Name, Arguments: string(block.Input)})
		}
	}
	if err == nil {
		s.params.Messages = append(s.params.Messages, message.ToParam())
	}
	return err
}

func (s *messagesSession) createMessage(ctx context.Context) (*anthropic.Message, error) {
	if !s.stream {
		return s.service.New(ctx, s.params)
	}
	stream := s.service.NewStreaming(ctx, s.params)
	defer stream.Close()
	var accumulated anthropic.Message
	for stream.Next() {
		if err := accumulated.Accumulate(stream.Current()); err != nil {
			return &accumulated, err
		}
	}
	return &accumulated, stream.Err()
}
