package config

import "github.com/llm-resilience/operator/internal/provider"

// Provider is an endpoint and the means to call it.
type Provider struct {
	Name string        `json:"name"`
	Type provider.Type `json:"type"`
	// BaseURL is as the vendor's SDK takes it, with no trailing slash; never empty.
	BaseURL string `json:"baseURL"`
	// APIKey names a file under the secrets directory.
	APIKey *FileRef `json:"apiKey,omitempty"`
	// CABundle names a file under the ConfigMaps directory.
	CABundle *FileRef `json:"caBundle,omitempty"`
	Headers  []Header `json:"headers,omitempty"`
}

// FileRef is one key of a Secret or ConfigMap, mounted as <directory>/<Name>/<Key>.
type FileRef struct {
	Name string `json:"name"`
	Key  string `json:"key"`
}

// Header is added to every request to a provider.
type Header struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}
