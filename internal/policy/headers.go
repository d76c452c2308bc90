package policy

import (
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/llm-resilience/operator/api/v1alpha1"
	"github.com/llm-resilience/operator/internal/sidecar/config"
)

const secretAdvice = "a key belongs in a Secret, named by auth.apiKeySecretRef"

var (
	// managedHeaders belong to the connection or describe the body.
	managedHeaders = []string{
		"accept-encoding", "connection", "content-encoding", "content-length", "content-type", "expect", "host",
		"keep-alive", "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade",
	}
	// credentialSuffixes are the last words of the names of headers that contain credentials.
	credentialSuffixes = []string{
		"access-key", "api-key", "apikey", "auth", "auth-key", "authorization", "cookie", "credential", "credentials",
		"password", "secret", "secret-key", "subscription-key", "token", "virtual-key",
	}
	// credentialPrefixes begin authorization values and well-known vendors' keys.
	credentialPrefixes = []string{"Bearer ", "bearer ", "Basic ", "sk-", "gsk_", "hf_", "AIza"}
)

func (c *compiler) compileHeaders(path *field.Path, headers []v1alpha1.Header) []config.Header {
	seen := map[string]bool{}
	return compileList(path, headers, func(path *field.Path, header v1alpha1.Header) config.Header {
		name, value := strings.ToLower(header.Name), strings.TrimSpace(header.Value)
		switch {
		case seen[name]:
			c.addError(field.Invalid(path.Child("name"), header.Name, "list each header once: their names ignore case"))
		case slices.Contains(managedHeaders, name):
			c.addError(field.Invalid(path.Child("name"), header.Name, "remove it: the sidecar sets this header for each request"))
		case isCredentialHeader(name), looksLikeCredential(value):
			c.addError(field.Forbidden(path, "remove this credential, which anyone who reads the policy would see; "+secretAdvice))
		case strings.ContainsFunc(value, unicode.IsControl):
			c.addError(field.Invalid(path.Child("value"), field.OmitValueType{}, "write it on one line, with no control characters"))
		}
		seen[name] = true
		return config.Header{Name: header.Name, Value: value}
	})
}

func isCredentialHeader(name string) bool {
	words := "-" + strings.ReplaceAll(name, "_", "-")
	return slices.ContainsFunc(credentialSuffixes, func(ending string) bool { return strings.HasSuffix(words, "-"+ending) })
}

func looksLikeCredential(text string) bool {
	// The minimum length excludes values such as sk-SK.
	const minLength = 16
	return len(text) >= minLength &&
		slices.ContainsFunc(credentialPrefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
