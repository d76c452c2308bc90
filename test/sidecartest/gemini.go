package sidecartest

import (
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"slices"

	"google.golang.org/genai"

	"github.com/llm-resilience/operator/test/fakeprovider"
)

type geminiSession struct {
	client  genai.ClientConfig
	config  genai.GenerateContentConfig
	prompt  Prompt
	history []*genai.Content
}

func openGemini(c Client, prompt Prompt, client *http.Client) session {
	s := &geminiSession{prompt: prompt}
	s.client = genai.ClientConfig{Backend: genai.BackendGeminiAPI, APIKey: c.Key, HTTPClient: client, HTTPOptions: genai.HTTPOptions{BaseURL: c.BaseURL}}
	s.config.MaxOutputTokens = int32(prompt.MaxTokens)
	if prompt.System != "" {
		s.config.SystemInstruction = genai.NewContentFromText(prompt.System, genai.RoleUser)
	}
	var functions []*genai.FunctionDeclaration
	for _, tool := range prompt.Tools {
		functions = append(functions, &genai.FunctionDeclaration{Name: tool.Name, Description: tool.Description, ParametersJsonSchema: tool.buildSchema()})
	}
	if len(functions) > 0 {
		s.config.Tools = []*genai.Tool{{FunctionDeclarations: functions}}
	}
	return s
}

func (s *geminiSession) addUserMessage(text string) {
	s.history = append(s.history, genai.NewContentFromText(text, genai.RoleUser))
}

func (s *geminiSession) addToolResults(calls []fakeprovider.ToolCall, results []string) {
	var parts []*genai.Part
	for i, call := range calls {
		parts = append(parts, &genai.Part{FunctionResponse: &genai.FunctionResponse{ID: call.ID, Name: call.Name, Response: map[string]any{"output": results[i]}}})
	}
	s.history = append(s.history, genai.NewContentFromParts(parts, genai.RoleUser))
}

func (s *geminiSession) send(ctx context.Context, result *CallResult) error {
	client, err := genai.NewClient(ctx, &s.client)
	if err != nil {
		return err
	}
	chunks := func(yield func(*genai.GenerateContentResponse, error) bool) {
		yield(client.Models.GenerateContent(ctx, s.prompt.Model, s.history, &s.config))
	}
	if s.prompt.Stream {
		chunks = client.Models.GenerateContentStream(ctx, s.prompt.Model, s.history, &s.config)
	}
	var parts []*genai.Part
	for chunk, err := range chunks {
		if err != nil {
			return err
		}
		parts = append(parts, readGeminiChunk(chunk, result)...)
	}
	s.history = append(s.history, genai.NewContentFromParts(parts, genai.RoleModel))
	return nil
}

func readGeminiChunk(chunk *genai.GenerateContentResponse, result *CallResult) []*genai.Part {
	result.ID, result.Model = chunk.ResponseID, chunk.ModelVersion
	if u := chunk.UsageMetadata; u != nil {
		result.Usage = newUsage(u.PromptTokenCount+u.ToolUsePromptTokenCount,
			u.CandidatesTokenCount+u.ThoughtsTokenCount, u.CachedContentTokenCount, u.ThoughtsTokenCount)
	}
	if chunk.PromptFeedback != nil {
		result.Stop = string(chunk.PromptFeedback.BlockReason)
	}
	if len(chunk.Candidates) == 0 {
		return nil
	}
	candidate := chunk.Candidates[0]
	if result.Stop = string(candidate.FinishReason); candidate.Content == nil {
		return nil
	}
	for _, part := range candidate.Content.Parts {
		if !part.Thought {
			result.Text += part.Text
		}
		if call := part.FunctionCall; call != nil {
			arguments, _ := json.Marshal(call.Args)
			result.ToolCalls = append(result.ToolCalls, fakeprovider.ToolCall{ID: call.ID, Name: call.Name, Arguments: string(arguments)})
		}
	}
	// A stream may end with an empty text, which this SDK would send back as a part with no data.
	return slices.DeleteFunc(candidate.Content.Parts, func(part *genai.Part) bool { return reflect.ValueOf(*part).IsZero() })
}
