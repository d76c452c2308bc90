package inject

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/llm-resilience/operator/internal/provider"
	"github.com/llm-resilience/operator/internal/sidecar/config"
)

const (
	// maxWarningLength is the longest warning that the API server never truncates.
	maxWarningLength = 255
	// shortNameLength bounds each name in a warning that would exceed maxWarningLength.
	shortNameLength = 22
)

// assumedDestination is the provider that receives an SDK's calls from a container that declares no
// base URL for that SDK.
type assumedDestination struct {
	container, variable, provider, host string
}

// mayHaveBaseURL reports whether env or envFrom could give the variable a non-empty value.
func (r *redirection) mayHaveBaseURL(variable provider.Variable) bool {
	if value, isLiteral := r.app.getLiteral(variable.Name); isLiteral {
		return value != ""
	}
	return r.app.mayDefine(variable.Name)
}

// recordAssumedDestination notes the provider under intercept that receives the calls of sdk.
func (r *redirection) recordAssumedDestination(policy *config.Config, sdk provider.SDK) {
	for _, name := range policy.Intercept {
		provider := policy.FindProvider(name)
		if baseURL, err := url.Parse(provider.BaseURL); err == nil && provider.Type.SDK() == sdk {
			r.assumed = append(r.assumed, assumedDestination{
				container: r.app.container.Name, variable: sdk.Spec().Variables[0].Name, provider: name, host: baseURL.Host,
			})
		}
	}
}

// formatAssumedWarning returns one warning for a pod's destinations, which must not be empty. It names
// as many of the first container's as fit in maxWarningLength, and counts the rest.
func formatAssumedWarning(destinations []assumedDestination) string {
	first := destinations[0]
	namedCount := slices.IndexFunc(destinations, func(d assumedDestination) bool { return d.container != first.container })
	if namedCount < 0 {
		namedCount = len(destinations)
	}
	for ; namedCount > 0; namedCount-- {
		if warning := formatDestinations(destinations[:namedCount], len(destinations)-namedCount); len(warning) <= maxWarningLength {
			return warning
		}
	}
	first.container, first.provider, first.host = truncateName(first.container), truncateName(first.provider), truncateName(first.host)
	return formatDestinations([]assumedDestination{first}, len(destinations)-1)
}

func formatDestinations(named []assumedDestination, omittedCount int) string {
	var variables, providers []string
	for _, destination := range named {
		variables = append(variables, destination.variable)
		providers = append(providers, fmt.Sprintf("%s (%s)", destination.provider, destination.host))
	}
	warning := fmt.Sprintf("container %q: calls and key are assumed to be for %s, overriding any URL in the image or .env. Set %s in env, or the provider's baseURL",
		named[0].container, strings.Join(providers, ", "), strings.Join(variables, ", "))
	if omittedCount > 0 {
		warning += fmt.Sprintf(" (+%d more)", omittedCount)
	}
	return warning
}

func truncateName(name string) string {
	const ellipsis = "..."
	if len(name) <= shortNameLength {
		return name
	}
	return strings.ToValidUTF8(name[:shortNameLength-len(ellipsis)], "") + ellipsis
}
