package policy

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/llm-resilience/operator/api/v1alpha1"
	"github.com/llm-resilience/operator/internal/sidecar/config"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
)

const incomparable = "vectors of different models cannot be compared"

// checkEmbeddingChain checks an Embedding chain. A vector of the wrong model raises no error: it
// silently corrupts the index that it is stored in.
func (c *compiler) checkEmbeddingChain(fieldPath *field.Path, chain v1alpha1.FallbackChain, originals []*config.Provider) {
	compileList(fieldPath.Child("match", "providers"), chain.Match.Providers, c.checkEmbeddingProvider)
	for i, target := range chain.Targets {
		c.checkEmbeddingTarget(fieldPath.Child("targets").Index(i), target)
	}
	c.checkOneModel(fieldPath, chain, originals)
	if derefOrZero(chain.LastResort).StaticResponse != nil {
		c.addError(field.Forbidden(fieldPath.Child("lastResort", "staticResponse"), "remove it: text cannot stand in for a vector"))
	}
}

// checkEmbeddingProvider checks that a provider serves OpenAI's Embeddings API, the only one that chains support.
func (c *compiler) checkEmbeddingProvider(fieldPath *field.Path, name string) string {
	if declared := c.FindProvider(name); declared != nil && !slices.Contains(declared.Type.SDK().Spec().APIs, protocol.Embeddings) {
		c.addError(field.Invalid(fieldPath, name, "an Embedding chain takes providers of type OpenAI, AzureOpenAI or OpenAICompatible"))
	}
	return name
}

func (c *compiler) checkEmbeddingTarget(fieldPath *field.Path, target v1alpha1.Target) {
	c.checkEmbeddingProvider(fieldPath.Child("provider"), target.Provider)
	if len(target.MayDrop) > 0 {
		c.addError(field.Forbidden(fieldPath.Child("mayDrop"), "remove it: embeddings have no tools"))
	}
	if target.MaxOutputTokens != nil {
		c.addError(field.Forbidden(fieldPath.Child("maxOutputTokens"), "remove it: embeddings have no output tokens"))
	}
	if target.Timeouts != nil {
		c.addError(field.Forbidden(fieldPath.Child("timeouts"), "remove it, and use spec.timeouts.embedding"))
	}
	body := derefOrZero(target.RequestBody)
	if _, set := encodeSetMembers(body)["dimensions"]; set || slices.Contains(body.Remove, "dimensions") {
		c.addError(field.Forbidden(fieldPath.Child("requestBody"), "leave dimensions to the app: vectors of different lengths cannot be compared"))
	}
}

func (c *compiler) checkOneModel(fieldPath *field.Path, chain v1alpha1.FallbackChain, originals []*config.Provider) {
	keepsRequestedModel := func(target v1alpha1.Target) bool { return target.Model == "" && target.Deployment == "" }
	if !slices.ContainsFunc(chain.Targets, func(target v1alpha1.Target) bool { return !keepsRequestedModel(target) }) {
		return
	}
	requested := chain.Match.Models
	if len(requested) == 0 {
		c.addError(field.Required(fieldPath.Child("match", "models"), "name the model that the targets serve: "+incomparable))
		return
	}

	var model string
	if slices.ContainsFunc(chain.Targets, keepsRequestedModel) {
		if len(requested) > 1 || strings.Contains(requested[0], "*") {
			c.addError(field.Invalid(fieldPath.Child("match", "models"), requested, "name exactly one model, with a chain for each: "+incomparable))
			return
		}
		// The name of an Azure deployment says nothing of its model.
		if !slices.ContainsFunc(originals, func(original *config.Provider) bool { return original.Type.Spec().UsesDeployments }) {
			model = requested[0]
		}
	}
	for i, target := range chain.Targets {
		switch {
		case target.Model == "":
		case model == "":
			model = target.Model
		case path.Base(target.Model) != path.Base(model): // Gateways put the vendor in front: openai/text-embedding-3-small.
			c.addError(field.Invalid(fieldPath.Child("targets").Index(i).Child("model"), target.Model, fmt.Sprintf("use %s: %s", model, incomparable)))
		}
	}
}
