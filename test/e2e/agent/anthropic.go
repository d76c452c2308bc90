package main

import (
	"context"
	"net/http"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
)

var messageRequest = anthropic.MessageNewParams{
	Model:     "claude-sonnet-5",
	MaxTokens: 1024,
	Messages:  []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("Hello"))},
}

// anthropicAgent calls the Messages API. Its client reads ANTHROPIC_BASE_URL and ANTHROPIC_API_KEY.
type anthropicAgent struct{ client anthropic.Client }

func newAnthropicAgent() anthropicAgent {
	return anthropicAgent{anthropic.NewClient(option.WithMaxRetries(0))}
}

// handleAsk streams if the query has "stream".
func (a anthropicAgent) handleAsk(w http.ResponseWriter, r *http.Request) {
	send := a.createMessage
	if r.URL.Query().Has("stream") {
		send = a.streamMessage
	}
	var response *http.Response
	message, err := send(r.Context(), option.WithResponseInto(&response))
	var text strings.Builder
	if err == nil {
		for _, block := range message.Content {
			text.WriteString(block.Text)
		}
	}
	writeReport(w, text.String(), response, err)
}

func (a anthropicAgent) createMessage(ctx context.Context, options ...option.RequestOption) (*anthropic.Message, error) {
	return a.client.Messages.New(ctx, messageRequest, options...)
}

func (a anthropicAgent) streamMessage(ctx context.Context, options ...option.RequestOption) (*anthropic.Message, error) {
	stream := a.client.Messages.NewStreaming(ctx, messageRequest, options...)
	defer stream.Close()
	var message anthropic.Message
	for stream.Next() {
		if err := message.Accumulate(stream.Current()); err != nil {
			return nil, err
		}
	}
	return &message, stream.Err()
}
