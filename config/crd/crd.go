// Package crd contains the generated CustomResourceDefinition, so that a policy file can be checked
// against the same schema that the API server applies.
package crd

import _ "embed"

// YAML is the CustomResourceDefinition of LLMResiliencePolicy.
//
//go:embed bases/llmresilience.dev_llmresiliencepolicies.yaml
var YAML []byte
