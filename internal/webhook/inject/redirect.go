package inject

import (
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/llm-resilience/operator/internal/injected"
	"github.com/llm-resilience/operator/internal/provider"
	"github.com/llm-resilience/operator/internal/sidecar/config"
	"github.com/llm-resilience/operator/internal/sidecar/originaldst"
)

// versionSuffix is the part of a base URL that some clients require and others add for themselves.
var versionSuffix = regexp.MustCompile(`(/v1|/v1beta)?/*$`)

// redirection points one app at the sidecar, and tells the sidecar where the app pointed before.
type redirection struct {
	app      *app
	copier   *envCopier
	port     string
	warnings []string
	assumed  []assumedDestination
}

// buildVariables returns those to set in the app.
func (r *redirection) buildVariables(policy *config.Config) []corev1.EnvVar {
	intercepted := injected.ListSDKs(policy)
	var set []corev1.EnvVar
	for _, sdk := range intercepted {
		variables := slices.DeleteFunc(slices.Clone(sdk.Spec().Variables), func(v provider.Variable) bool {
			return slices.Contains(intercepted, v.Breaks)
		})
		if slices.ContainsFunc(variables, r.reachesSidecar) {
			continue
		}
		if !slices.ContainsFunc(variables, r.mayHaveBaseURL) {
			r.recordAssumedDestination(policy, sdk)
		}
		set = append(set, r.redirect(sdk, r.dropConflicting(variables))...)
		if sdk == provider.GeminiSDK {
			set = append(set, r.selectGeminiCLIAuth()...)
		}
	}
	return append(set, bypassProxy(r.app)...)
}

func (r *redirection) redirect(sdk provider.SDK, variables []provider.Variable) (set []corev1.EnvVar) {
	client := originaldst.Client{Container: r.app.container.Name, SDK: sdk}
	rank := 0
	for _, variable := range slices.Backward(variables) {
		r.copier.copyVariable(r.app, variable.Name, func() string {
			rank++
			return client.FormatVariableName(rank)
		})
	}
	for _, variable := range variables {
		set = append(set, corev1.EnvVar{
			Name:  variable.Name,
			Value: "http://" + net.JoinHostPort(loopback, r.port) + client.BasePath() + variable.Suffix,
		})
	}
	return set
}

// reachesSidecar reports whether the user has pointed the variable at the sidecar, as at
// /providers/<name>. That SDK is left unchanged: the URL as its original destination would make a
// loop.
func (r *redirection) reachesSidecar(variable provider.Variable) bool {
	value, _ := r.app.getLiteral(variable.Name)
	target, err := url.Parse(value)
	return err == nil && target.Port() == r.port && (target.Hostname() == loopback || target.Hostname() == "localhost")
}

// dropConflicting drops a variable that names another endpoint than an earlier one. An SDK has one
// original destination in a container, and calls meant for the other endpoint must not go there.
func (r *redirection) dropConflicting(variables []provider.Variable) (kept []provider.Variable) {
	var first, firstEndpoint string
	for _, variable := range variables {
		value, _ := r.app.getLiteral(variable.Name)
		switch endpoint := versionSuffix.ReplaceAllString(value, ""); {
		case first == "" && endpoint != "":
			first, firstEndpoint = variable.Name, endpoint
		case endpoint != "" && endpoint != firstEndpoint:
			r.warnings = append(r.warnings, fmt.Sprintf("container %q: %s differs from %s, so clients that read it bypass the sidecar",
				r.app.container.Name, variable.Name, first))
			continue
		}
		kept = append(kept, variable)
	}
	return kept
}
