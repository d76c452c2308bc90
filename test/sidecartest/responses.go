package sidecartest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/openai/openai-go/v4"
	"github.com/openai/openai-go/v4/packages/param"
	"github.com/openai/openai-go/v4/responses"

	"github.com/llm-resilience/operator/test/fakeprovider"
)

type responsesSession struct {
	service responses.ResponseService
	params  responses.ResponseNewParams
	stream  bool
}

func openResponses(c Client, prompt Prompt, client *http.Client) session {
	s := &responsesSession{service: responses.NewResponseService(buildOpenAIOptions(c, prompt.Model, client)...), stream: prompt.Stream}
	s.params.Model = prompt.Model
	if prompt.System != "" {
		s.params.Instructions = openai.String(prompt.System)
	}
	if prompt.MaxTokens > 0 {
		s.params.MaxOutputTokens = openai.Int(int64(prompt.MaxTokens))
	}
	for _, tool := range prompt.Tools {
		s.params.Tools = append(s.params.Tools, responses.ToolUnionParam{OfFunction: &responses.FunctionToolParam{
			Name: tool.Name, Description: openai.String(tool.Description), Parameters: tool.buildSchema(), Strict: openai.Bool(false),
		}})
	}
	return s
}

func (s *responsesSession) add(item responses.ResponseInputItemUnionParam) {
	s.params.Input.OfInputItemList = append(s.params.Input.OfInputItemList, item)
}

func (s *responsesSession) addUserMessage(text string) {
	s.add(responses.ResponseInputItemParamOfMessage(text, responses.EasyInputMessageRoleUser))
}

func (s *responsesSession) addToolResults(calls []fakeprovider.ToolCall, results []string) {
	for i, call := range calls {
		item := responses.ResponseInputItemParamOfFunctionCallOutput(results[i])
		item.OfFunctionCallOutput.CallID = openai.String(call.ID)
		s.add(item)
	}
}

func (s *responsesSession) send(ctx context.Context, result *CallResult) error {
	response, err := s.createResponse(ctx, result)
	if err != nil || response == nil {
		return err
	}
	if s.stream && result.Text != response.OutputText() {
		return fmt.Errorf("the deltas spell %q, and the final response %q", result.Text, response.OutputText())
	}
	usage := response.Usage
	result.ID, result.Model, result.Text, result.Stop = response.ID, response.Model, response.OutputText(), string(response.Status)
	result.Usage = newUsage(usage.InputTokens, usage.OutputTokens, usage.InputTokensDetails.CachedTokens, usage.OutputTokensDetails.ReasoningTokens)
	for _, item := range response.Output {
		if call := item.AsFunctionCall(); item.Type == "function_call" {
			result.ToolCalls = append(result.ToolCalls, fakeprovider.ToolCall{ID: call.CallID, Name: call.Name, Arguments: call.Arguments})
		}
		s.add(param.Override[responses.ResponseInputItemUnionParam](json.RawMessage(item.RawJSON())))
	}
	return nil
}

// createResponse returns no response and no error for a stream that just stops, as the SDK has no objection to one.
func (s *responsesSession) createResponse(ctx context.Context, result *CallResult) (*responses.Response, error) {
	if !s.stream {
		return s.service.New(ctx, s.params)
	}
	stream := s.service.NewStreaming(ctx, s.params)
	defer stream.Close()
	var final *responses.Response
	for stream.Next() {
		switch event := stream.Current(); event.Type {
		case "response.output_text.delta":
			result.Text += event.Delta
		case "response.completed", "response.incomplete", "response.failed":
			final = &event.Response
		}
	}
	return final, stream.Err()
}
