package v1alpha1

// Provider is an endpoint and the means to call it.
type Provider struct {
	// What other fields, headers and metrics call this provider. The sidecar also serves it under
	// /providers/<name>/.
	Name Name `json:"name"`

	// The API that it serves. OpenAICompatible is any other server of OpenAI's Chat Completions,
	// such as vLLM, Ollama, llama.cpp, Groq or OpenRouter.
	Type ProviderType `json:"type"`

	// The endpoint, as that vendor's SDK takes it: with /v1 for OpenAI and OpenAICompatible, without
	// a version for the others. Required for AzureOpenAI and OpenAICompatible. Unset: the vendor's
	// public endpoint.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	BaseURL string `json:"baseURL,omitempty"`

	// The key for this provider, which replaces the app's own. Unset: calls that the app meant for
	// this provider keep the app's key, and calls that fall back to it from another have none.
	// +optional
	Auth *Auth `json:"auth,omitempty"`

	// Certificate authorities to trust for an https baseURL, instead of the public ones.
	// Unset: the public ones.
	// +optional
	CABundle *CABundle `json:"caBundle,omitempty"`

	// Headers set on every request to this provider. They are stored in a ConfigMap, so a
	// credential is rejected. Unset: none.
	// +kubebuilder:validation:MaxItems=32
	// +listType=map
	// +listMapKey=name
	// +optional
	Headers []Header `json:"headers,omitempty"`
}

// ProviderType says which APIs a provider serves and how it takes a key.
//
// +kubebuilder:validation:Enum=Anthropic;OpenAI;AzureOpenAI;Gemini;OpenAICompatible
type ProviderType string

// The provider types.
const (
	Anthropic        ProviderType = "Anthropic"
	OpenAI           ProviderType = "OpenAI"
	AzureOpenAI      ProviderType = "AzureOpenAI"
	Gemini           ProviderType = "Gemini"
	OpenAICompatible ProviderType = "OpenAICompatible"
)

// Auth is where a provider's key comes from.
type Auth struct {
	// The Secret entry that contains the API key. It is mounted in the sidecar alone and re-read when
	// it changes. Whoever writes the policy must be allowed to get that Secret.
	APIKeySecretRef KeyRef `json:"apiKeySecretRef"`
}

// CABundle is where a provider's certificate authorities come from.
type CABundle struct {
	// The ConfigMap entry that contains the certificates, as PEM.
	ConfigMapKeyRef KeyRef `json:"configMapKeyRef"`
}

// KeyRef is one entry of a Secret or ConfigMap.
type KeyRef struct {
	// The name of the object, in the policy's namespace.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')",reason=FieldValueForbidden,message="name an object in the policy's namespace: lower-case letters, digits, '-' and '.'"
	Name string `json:"name"`

	// The key in its data.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^[.]?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$')",reason=FieldValueForbidden,message="name a key of the object's data: letters, digits, '-', '_' and '.', not starting with '..'"
	Key string `json:"key"`
}

// Header is an HTTP request header.
type Header struct {
	// The header's name. Those that belong to the connection or describe the body are rejected.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:XValidation:rule="self.matches('^[-_.a-zA-Z0-9]+$')",reason=FieldValueForbidden,message="use letters, digits, '-', '_' and '.'"
	Name string `json:"name"`

	// Its value, which replaces any that the app sent.
	// +kubebuilder:validation:MaxLength=4096
	Value string `json:"value"`
}
