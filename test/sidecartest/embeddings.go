package sidecartest

import (
	"context"
	"net/http"

	"github.com/openai/openai-go/v4"

	"github.com/llm-resilience/operator/test/fakeprovider"
)

type embeddingsSession struct {
	service openai.EmbeddingService
	params  openai.EmbeddingNewParams
}

func openEmbeddings(c Client, prompt Prompt, client *http.Client) session {
	return &embeddingsSession{openai.NewEmbeddingService(buildOpenAIOptions(c, prompt.Model, client)...), openai.EmbeddingNewParams{Model: prompt.Model}}
}

func (s *embeddingsSession) addUserMessage(text string) {
	s.params.Input.OfString = openai.String(text)
}

func (*embeddingsSession) addToolResults([]fakeprovider.ToolCall, []string) {}

func (s *embeddingsSession) send(ctx context.Context, result *CallResult) error {
	response, err := s.service.New(ctx, s.params)
	if err != nil {
		return err
	}
	result.Model, result.Usage.Input = response.Model, int(response.Usage.PromptTokens)
	for _, embedding := range response.Data {
		for _, value := range embedding.Embedding.OfFloatArray {
			result.Vector = append(result.Vector, float32(value))
		}
	}
	return nil
}
