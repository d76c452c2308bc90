package sidecartest

import (
	"cmp"
	"context"
	"net/http"

	"github.com/llm-resilience/operator/internal/provider"
	"github.com/llm-resilience/operator/test/fakeprovider"
)

// What a Client sends unless it is told otherwise.
const (
	AppKey        = "app-key-5f1c"
	DefaultPrompt = "What is the capital of Freedonia?"
)

// SDK is a vendor's official Go SDK, used for one API.
type SDK struct {
	Name string
	API  fakeprovider.API
	// Type is that of a provider that serves it.
	Type provider.Type
	// Model is what it asks for by default.
	Model string
	// Path follows the host in its base URL.
	Path string

	open func(Client, Prompt, *http.Client) session
}

// The SDKs.
var (
	Chat      = SDK{"Chat", fakeprovider.Chat, provider.OpenAI, "gpt-5.4", "/v1", openChat}
	Responses = SDK{"Responses", fakeprovider.Responses, provider.OpenAI, "gpt-5.4", "/v1", openResponses}
	Messages  = SDK{"Messages", fakeprovider.Messages, provider.Anthropic, "claude-haiku-4-5", "", openMessages}
	Gemini    = SDK{"Gemini", fakeprovider.Gemini, provider.Gemini, "gemini-3-flash-preview", "", openGemini}
	Azure     = SDK{"Azure", fakeprovider.Chat, provider.AzureOpenAI, "prod-gpt", "", openChat}

	// Embeddings and AzureEmbeddings embed a prompt's Text.
	Embeddings      = SDK{"Embeddings", fakeprovider.Embeddings, provider.OpenAI, "text-embedding-3-small", "/v1", openEmbeddings}
	AzureEmbeddings = SDK{"AzureEmbeddings", fakeprovider.Embeddings, provider.AzureOpenAI, "prod-embed", "", openEmbeddings}

	// SDKs lists those that generate text.
	SDKs = []SDK{Chat, Responses, Messages, Gemini, Azure}
)

// Client is an application that uses one SDK.
type Client struct {
	SDK     SDK
	BaseURL string
	Key     string
	// Retries leaves the SDK's own retries on, as they are by default.
	Retries bool

	transport http.RoundTripper
}

// Client returns an application that calls the server at a URL with no path.
func (n *Network) Client(sdk SDK, url string) Client {
	return Client{SDK: sdk, BaseURL: url + sdk.Path, Key: AppKey, transport: n.HTTPClient().Transport}
}

// Prompt begins a conversation. Its zero value is a short question to the SDK's default model.
type Prompt struct {
	Model  string
	System string
	Text   string
	Stream bool
	// MaxTokens is left out if zero, but for Messages, where it is then 1,024.
	MaxTokens int
	Tools     []Tool
	// Set puts raw JSON at sjson paths of each body that the SDK writes.
	Set map[string]string
	// Header replaces headers that the SDK writes. An empty value removes one.
	Header map[string]string
}

// Tool is a function that the model may call.
type Tool struct {
	Name        string
	Description string
	// Properties are those of its JSON Schema, an object.
	Properties map[string]any
}

func (t Tool) buildSchema() map[string]any {
	if t.Properties == nil {
		return map[string]any{"type": "object"}
	}
	return map[string]any{"type": "object", "properties": t.Properties}
}

// session keeps a history in an SDK's own types, as an agent would.
type session interface {
	addUserMessage(text string)
	addToolResults(calls []fakeprovider.ToolCall, results []string)
	// send fills in the SDK's result, and adds a complete response to the history.
	send(ctx context.Context, result *CallResult) error
}

// Conversation is a history that grows with each response.
type Conversation struct {
	session   session
	transport *recordingTransport
	calls     []fakeprovider.ToolCall
}

// SendPrompt sends one prompt.
func (c Client) SendPrompt(ctx context.Context, prompt Prompt) CallResult {
	return c.StartConversation(prompt).Send(ctx)
}

// StartConversation starts a conversation, and sends nothing yet.
func (c Client) StartConversation(prompt Prompt) *Conversation {
	prompt.Model = cmp.Or(prompt.Model, c.SDK.Model)
	transport := &recordingTransport{next: c.transport, prompt: prompt}
	client := &http.Client{Transport: transport, CheckRedirect: stopRedirect}
	conversation := &Conversation{session: c.SDK.open(c, prompt, client), transport: transport}
	conversation.AddUserMessage(cmp.Or(prompt.Text, DefaultPrompt))
	return conversation
}

// AddUserMessage adds a user's message.
func (c *Conversation) AddUserMessage(text string) { c.session.addUserMessage(text) }

// AddToolResults adds the results of the latest response's tool calls, in their order.
func (c *Conversation) AddToolResults(results ...string) { c.session.addToolResults(c.calls, results) }

// Send requests the next response.
func (c *Conversation) Send(ctx context.Context) CallResult {
	var result CallResult
	c.transport.begin(ctx, &result)
	result.Err = c.session.send(ctx, &result)
	c.transport.end()
	if result.Err == nil {
		c.calls = result.ToolCalls
	}
	return result
}

func (c Client) getMaxRetries() int {
	if c.Retries {
		return 2
	}
	return 0
}

func stopRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
