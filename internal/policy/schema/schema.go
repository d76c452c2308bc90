// Package schema applies the CRD's schema to a policy as an API server would, in the same words,
// so that the markers on the API's types are the only statement of its bounds and patterns.
//
// The API server's own validator is too heavy to link into the sidecar. This one knows only the
// keywords that the CRD uses, and fails to load a schema that has another.
package schema

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"

	"github.com/llm-resilience/operator/config/crd"
)

// Node is the schema of one value.
type Node struct {
	Description string           `json:"description"`
	Type        string           `json:"type"`
	Format      string           `json:"format"`
	Properties  map[string]*Node `json:"properties"`
	Required    []string         `json:"required"`
	Items       *Node            `json:"items"`
	Enum        []string         `json:"enum"`
	Minimum     *int64           `json:"minimum"`
	Maximum     *int64           `json:"maximum"`
	MinLength   int              `json:"minLength"`
	MaxLength   int              `json:"maxLength"`
	MinItems    int              `json:"minItems"`
	MaxItems    int              `json:"maxItems"`
	ListType    string           `json:"x-kubernetes-list-type"`
	ListMapKeys []string         `json:"x-kubernetes-list-map-keys"`
	FreeForm    bool             `json:"x-kubernetes-preserve-unknown-fields"`
	Patterns    []Pattern        `json:"x-kubernetes-validations"`
}

// Pattern is a validation rule of the form self.matches('...').
type Pattern struct {
	regexp  *regexp.Regexp
	message string
}

// UnmarshalJSON implements json.Unmarshaler.
func (p *Pattern) UnmarshalJSON(data []byte) (err error) {
	var rule struct{ Rule, Reason, Message string }
	if err := json.Unmarshal(data, &rule); err != nil {
		return err
	}
	expression, ok := strings.CutPrefix(rule.Rule, "self.matches('")
	if !ok || rule.Reason != "FieldValueForbidden" {
		return fmt.Errorf("the rule %q is not a pattern with the reason FieldValueForbidden", rule.Rule)
	}
	p.message = rule.Message
	p.regexp, err = regexp.Compile(strings.TrimSuffix(expression, "')"))
	return err
}

// Spec returns the schema of a policy's spec. A sidecar in a pod never calls it, and so never parses the CRD.
var Spec = sync.OnceValue(func() *Node {
	spec, err := parseSpec(crd.YAML)
	if err != nil {
		panic(fmt.Sprintf("the embedded CRD: %v", err))
	}
	return spec
})

func parseSpec(manifest []byte) (*Node, error) {
	var definition struct {
		Spec struct {
			Versions [1]struct {
				Schema struct {
					OpenAPIV3Schema struct {
						Properties struct{ Spec json.RawMessage }
					}
				}
			}
		}
	}
	if err := yaml.Unmarshal(manifest, &definition); err != nil {
		return nil, err
	}
	var spec Node
	return &spec, yaml.UnmarshalStrict(definition.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties.Spec, &spec)
}
