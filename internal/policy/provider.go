package policy

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/llm-resilience/operator/api/v1alpha1"
	"github.com/llm-resilience/operator/internal/provider"
	"github.com/llm-resilience/operator/internal/sidecar/config"
)

func (c *compiler) compileProvider(path *field.Path, declared v1alpha1.Provider) config.Provider {
	if declared.Name == config.CacheName || declared.Name == config.StaticName {
		c.addError(field.Invalid(path.Child("name"), declared.Name,
			"choose another name: headers and metrics use this one for a last resort"))
	}
	compiled := config.Provider{Name: declared.Name, Type: provider.Type(declared.Type)}
	compiled.BaseURL = c.compileBaseURL(path.Child("baseURL"), compiled.Type, declared.BaseURL)
	compiled.Headers = c.compileHeaders(path.Child("headers"), declared.Headers)
	if declared.Auth != nil {
		compiled.APIKey = new(config.FileRef(declared.Auth.APIKeySecretRef))
	}
	if declared.CABundle != nil {
		compiled.CABundle = new(config.FileRef(declared.CABundle.ConfigMapKeyRef))
		if strings.HasPrefix(compiled.BaseURL, "http:") {
			c.addError(field.Forbidden(path.Child("caBundle"), "remove it, or use an https baseURL"))
		}
	}
	return compiled
}

// checkProviderName checks a reference to a provider.
func (c *compiler) checkProviderName(path *field.Path, name string) string {
	if c.FindProvider(name) == nil {
		c.addError(field.Invalid(path, name, "add it to spec.providers, or use one of: "+strings.Join(c.listProviderNames(), ", ")))
	}
	return name
}

func (c *compiler) listProviderNames() []string {
	var names []string
	for _, declared := range c.Providers {
		names = append(names, declared.Name)
	}
	return names
}

// findProviders leaves out the names that checkProviderName has rejected.
func (c *compiler) findProviders(names []string) []*config.Provider {
	var providers []*config.Provider
	for _, name := range names {
		if declared := c.FindProvider(name); declared != nil {
			providers = append(providers, declared)
		}
	}
	return providers
}

func (c *compiler) compileIntercept(path *field.Path, listed []string) []string {
	names := compileList(path, listed, c.checkProviderName)
	if len(listed) == 0 {
		names = c.getDefaultIntercept()
	}
	providerBySDK := map[provider.SDK]string{}
	for _, declared := range c.findProviders(names) {
		other, isDuplicate := providerBySDK[declared.Type.SDK()]
		if !isDuplicate {
			providerBySDK[declared.Type.SDK()] = declared.Name
			continue
		}
		message := fmt.Sprintf("%s and %s are called by the same SDK: list only the one that the app calls today", other, declared.Name)
		if len(listed) == 0 {
			c.addError(field.Required(path, message))
		} else {
			c.addError(field.Invalid(path.Index(slices.Index(listed, declared.Name)), declared.Name, message))
		}
	}
	return names
}

func (c *compiler) getDefaultIntercept() []string {
	return slices.DeleteFunc(c.listProviderNames(), func(name string) bool {
		matched := slices.ContainsFunc(c.Chains, func(chain config.Chain) bool { return slices.Contains(chain.Providers, name) })
		return len(c.Chains) > 0 && !matched
	})
}
