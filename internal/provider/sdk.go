package provider

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/llm-resilience/operator/internal/sidecar/protocol"
)

// SDK is a family of clients that share a base-URL variable.
type SDK string

// The SDKs.
const (
	AnthropicSDK SDK = "anthropic"
	OpenAISDK    SDK = "openai"
	AzureSDK     SDK = "azure"
	GeminiSDK    SDK = "gemini"
)

// SDKSpec is how an SDK is pointed at the sidecar, and what it then sends.
type SDKSpec struct {
	// APIs are those that it calls. It understands the errors of the first at any path.
	APIs []protocol.API
	// DefaultType is that of a provider of which nothing is known but that this SDK calls it.
	DefaultType Type
	// Variables lists the vendor's own first, then those of LangChain, LlamaIndex and LiteLLM.
	Variables []Variable
	// BasePath ends its base URLs. OptionalVersion ends only those of some clients; the rest add it themselves.
	BasePath, OptionalVersion string

	// pathPrefixes, pathSuffix and header identify its requests.
	pathPrefixes       []string
	pathSuffix, header string
}

// Variable is an environment variable from which some clients take a base URL.
type Variable struct {
	Name string
	// Suffix is what those clients expect in the URL beyond what the vendor's SDK does.
	Suffix string
	// Breaks is an SDK whose clients misread the variable.
	Breaks SDK
}

var openAIAPIs = []protocol.API{protocol.Chat, protocol.Responses, protocol.Embeddings}

var sdks = map[SDK]*SDKSpec{
	AnthropicSDK: {
		APIs: []protocol.API{protocol.Messages}, DefaultType: Anthropic, OptionalVersion: "/v1",
		Variables:    []Variable{{Name: "ANTHROPIC_BASE_URL"}, {Name: "ANTHROPIC_API_URL"}, {Name: "ANTHROPIC_API_BASE"}},
		pathPrefixes: []string{"/v1/messages", "/messages", "/api/hello"}, header: "Anthropic-Version",
	},
	OpenAISDK: {
		APIs: openAIAPIs, DefaultType: OpenAICompatible, BasePath: "/v1",
		Variables: []Variable{{Name: "OPENAI_BASE_URL"}, {Name: "OPENAI_API_BASE", Breaks: AzureSDK}},
	},
	AzureSDK: {
		APIs: openAIAPIs, DefaultType: AzureOpenAI,
		Variables:    []Variable{{Name: "AZURE_OPENAI_ENDPOINT"}},
		pathPrefixes: []string{"/openai/"},
	},
	GeminiSDK: {
		APIs: []protocol.API{protocol.Gemini, protocol.Interactions}, DefaultType: Gemini, OptionalVersion: "/v1beta",
		Variables:    []Variable{{Name: "GOOGLE_GEMINI_BASE_URL"}, {Name: "GEMINI_API_BASE", Suffix: "/v1beta"}},
		pathPrefixes: []string{"/v1beta", "/v1alpha", "/upload/"}, pathSuffix: "enerateContent", header: "X-Goog-Api-Key",
	},
}

// Spec describes the SDK. An unknown one, which a caller's path can name, is treated as OpenAI's.
func (s SDK) Spec() *SDKSpec { return cmp.Or(sdks[s], sdks[OpenAISDK]) }

// DetectSDK identifies the sender of a request whose path does not name it. Vendors share paths such as
// /v1/models, but each SDK sends a header of its own.
func DetectSDK(path string, header http.Header) SDK {
	for _, sdk := range [...]SDK{AzureSDK, AnthropicSDK, GeminiSDK} {
		spec := sdks[sdk]
		if header[spec.header] != nil || spec.pathSuffix != "" && strings.HasSuffix(path, spec.pathSuffix) ||
			slices.ContainsFunc(spec.pathPrefixes, func(prefix string) bool { return strings.HasPrefix(path, prefix) }) {
			return sdk
		}
	}
	return OpenAISDK
}
