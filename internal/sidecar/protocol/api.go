// Package protocol defines what the sidecar needs of an API. Its subpackages implement one API each.
package protocol

// API is a wire format.
type API string

// The APIs.
const (
	Chat       API = "Chat"
	Responses  API = "Responses"
	Messages   API = "Messages"
	Gemini     API = "Gemini"
	Embeddings API = "Embeddings"
	// Interactions is Google's successor to Gemini, which is generateContent.
	Interactions API = "Interactions"
)
