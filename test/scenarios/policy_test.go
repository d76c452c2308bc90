package scenarios_test

import (
	"fmt"
	"strings"

	"github.com/llm-resilience/operator/internal/provider"
)

// formatProvider declares the server of that name as a provider of the fixture's API.
func (f *fixture) formatProvider(name string, fields ...string) string {
	return formatObject(append(fields, "name: "+name, "type: "+string(f.sdk.Type), fmt.Sprintf(`baseURL: "$%s%s"`, name, f.sdk.Path))...)
}

func formatAuth(key string) string { return "auth: {apiKeySecretRef: {name: keys, key: " + key + "}}" }

// formatSingleProvider returns the smallest policy, which has only A.
func (f *fixture) formatSingleProvider() string { return "providers: [" + f.formatProvider("a") + "]" }

func (f *fixture) formatProviders() string {
	return "providers: [" + f.formatProvider("a") + ", " + f.formatProvider("b", formatAuth("b")) + "]"
}

// formatChain returns a policy in which B, with a model of its own, follows A.
func (f *fixture) formatChain(fields ...string) string {
	return f.formatChainOf([]string{"{provider: a}", f.formatTarget("b", f.getFallbackModel())}, fields...)
}

func (f *fixture) formatChainOf(targets []string, fields ...string) string {
	return joinLines(f.formatProviders(), formatMainChain(targets, fields...))
}

func formatMainChain(targets []string, fields ...string) string {
	return "fallbackChains: " + formatList(formatObject(append(fields, "name: main", "targets: "+formatList(targets...))...))
}

func (f *fixture) formatTarget(providerName, model string, fields ...string) string {
	field := "model: "
	if f.sdk.Type == provider.AzureOpenAI {
		field = "deployment: "
	}
	return formatObject(append(fields, "provider: "+providerName, field+model)...)
}

func (f *fixture) getFallbackModel() string { return fallbackModels[f.sdk.Type] }

func formatObject(fields ...string) string { return "{" + strings.Join(fields, ", ") + "}" }

func formatList(items ...string) string { return "[" + strings.Join(items, ", ") + "]" }

func joinLines(sections ...string) string { return strings.Join(sections, "\n") }
