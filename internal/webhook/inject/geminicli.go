package inject

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

// With GOOGLE_GEMINI_BASE_URL set and no auth type in its settings, Gemini CLI selects the auth type
// "gateway", fails to validate it and exits with status 41. geminiAuthVariable selects the type
// explicitly. The Gen AI SDKs do not read it.
const (
	geminiAuthVariable = "GEMINI_CLI_AUTH_OVERRIDE"
	geminiAPIKeyAuth   = "gemini-api-key"
	geminiKeyVariable  = "GEMINI_API_KEY"
)

// geminiAuthSelectors each select another auth type when "true", whatever the base URL.
var geminiAuthSelectors = []string{"GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_GCA"}

// selectGeminiCLIAuth returns the variable that keeps Gemini CLI on API key auth. The variable takes
// precedence over the user's settings, so it is returned only if env shows that the app uses an API
// key. If env is inconclusive, a warning is recorded instead.
func (r *redirection) selectGeminiCLIAuth() []corev1.EnvVar {
	if r.app.declares(geminiAuthVariable) {
		return nil
	}
	usesAPIKey := r.app.declares(geminiKeyVariable)
	for _, name := range geminiAuthSelectors {
		value, isLiteral := r.app.getLiteral(name)
		if value == "true" {
			return nil
		}
		if r.app.declares(name) && !isLiteral {
			usesAPIKey = false
		}
	}
	if usesAPIKey {
		return []corev1.EnvVar{{Name: geminiAuthVariable, Value: geminiAPIKeyAuth}}
	}
	r.warnings = append(r.warnings, fmt.Sprintf(
		"container %q: if it runs Gemini CLI with an API key, set %s=%s in env, or the CLI exits with status 41. An empty value silences this warning",
		r.app.container.Name, geminiAuthVariable, geminiAPIKeyAuth))
	return nil
}
