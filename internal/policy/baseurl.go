package policy

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/llm-resilience/operator/internal/provider"
)

func (c *compiler) compileBaseURL(path *field.Path, kind provider.Type, text string) string {
	spec := kind.Spec()
	if text == "" {
		if spec.DefaultBaseURL == "" {
			c.addError(field.Required(path, fmt.Sprintf("type %s has no default: set one, such as %s", kind, spec.ExampleBaseURL)))
		}
		return spec.DefaultBaseURL
	}
	parsed, err := url.Parse(strings.TrimRight(strings.TrimSpace(text), "/"))
	if err != nil {
		parsed = &url.URL{}
	}
	if fix := checkBaseURL(spec, parsed); fix != "" {
		c.addError(field.Invalid(path, field.OmitValueType{}, fix))
	}
	return parsed.String()
}

// checkBaseURL says what to change in a base URL, if anything, without repeating it.
func checkBaseURL(spec *provider.Spec, u *url.URL) string {
	_, portErr := strconv.ParseUint("0"+u.Port(), 10, 16)
	vendorType := findVendorType(u.String())
	switch {
	case u.Scheme != "http" && u.Scheme != "https", u.Hostname() == "", portErr != nil:
		return "write an http or https URL, such as " + spec.DefaultBaseURL + spec.ExampleBaseURL
	case u.User != nil, slices.ContainsFunc(strings.Split(u.Path, "/"), looksLikeCredential):
		return "take the credential out of the URL; " + secretAdvice
	case u.RawQuery != "", u.ForceQuery, u.Fragment != "":
		return "remove the query or fragment; " + secretAdvice
	case u.Scheme == "http" && vendorType != "":
		return "use https, or keys and prompts would cross the internet in the clear"
	case u.Path == "" && vendorType != "" && vendorType.SDK().Spec().BasePath != "":
		return fmt.Sprintf("end it with %s, as %s's SDKs take it", vendorType.SDK().Spec().BasePath, vendorType)
	case strings.Contains(u.Path, "/openai/deployments/") && spec.UsesDeployments:
		return "end it before /openai/deployments, and name the deployment in a chain's target"
	}
	for _, added := range spec.AppendedPaths {
		if strings.HasSuffix(u.Path, added) {
			return fmt.Sprintf("end it before %s, which is added to each call", added)
		}
	}
	return ""
}

// findVendorType returns the type of the vendor whose own endpoint is baseURL, or "".
func findVendorType(baseURL string) provider.Type {
	parsed, err := url.Parse(baseURL)
	if err != nil {
		return ""
	}
	vendor := provider.FindVendorByHost(parsed.Hostname())
	for kind, spec := range provider.Catalog {
		if vendor != nil && spec.Vendor == vendor {
			return kind
		}
	}
	return ""
}
