package messages

import (
	"slices"

	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/jsonschema"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// maxStrictTools is how many tools of a request may be strict.
const maxStrictTools = 20

// isUnsupportedKeyword reports whether a keyword is one that Claude rejects in a schema that it must follow.
func isUnsupportedKeyword(keyword rawjson.Member) bool {
	switch keyword.Name {
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength",
		"maxItems", "uniqueItems", "minProperties", "maxProperties":
		return true
	default:
		return keyword.Name == "minItems" && keyword.Value.Int() > 1
	}
}

// supportsStrict reports whether Claude accepts schema, as it is, as a strict one.
func supportsStrict(schema rawjson.Value) bool {
	return !isRecursive(schema) && jsonschema.MatchAll(schema, func(node rawjson.Object) bool {
		return !slices.ContainsFunc(node, isUnsupportedKeyword) && !node.HasAny("oneOf") &&
			(!jsonschema.DescribesObject(node) || node.Get("additionalProperties") == "false")
	})
}

// convertOutputSchema returns a format's schema as Claude accepts it: objects are closed, and bounds move
// into the description, where the model still reads them.
func convertOutputSchema(v *ir.Validator, format ir.Format) rawjson.Value {
	v.Require(!isRecursive(format.Schema), ir.OutputSchema)
	return v.RewriteSchema(format.DescribeSchema(), func(node rawjson.Object) rawjson.Object {
		if jsonschema.DescribesObject(node) && node.Get("additionalProperties") != "false" {
			// Closing a map would leave it no keys.
			v.Require(node.Get("properties").IsNonEmpty() && !node.Get("additionalProperties").IsObject(), ir.OutputSchema)
			node = node.With("additionalProperties", "false")
		}
		if options := node.Get("oneOf"); options != "" {
			node = node.Without("oneOf", "discriminator").With("anyOf", options)
		}
		if bounds := slices.DeleteFunc(slices.Clone(node), func(m rawjson.Member) bool { return !isUnsupportedKeyword(m) }); len(bounds) > 0 {
			node = jsonschema.AppendDescription(slices.DeleteFunc(node, isUnsupportedKeyword), rawjson.Quote(string(bounds.Value())))
		}
		return node
	})
}

// isRecursive reports whether the references of schema may form a loop.
func isRecursive(schema rawjson.Value) bool {
	const maxChain = 64
	definitions := jsonschema.CollectDefinitions(schema.Object())
	// An entry is false while its definition is being visited, so that a cycle fails.
	isAcyclic := map[string]bool{}
	var follow func(schema rawjson.Value, chain int) bool
	follow = func(schema rawjson.Value, chain int) bool {
		return chain < maxChain && jsonschema.MatchAll(schema, func(node rawjson.Object) bool {
			reference := node.Get("$ref").Unescape()
			if _, seen := isAcyclic[reference]; !seen {
				isAcyclic[reference] = false
				definition, defined := definitions[reference]
				isAcyclic[reference] = reference == "" || defined && follow(definition, chain+1)
			}
			return isAcyclic[reference]
		})
	}
	return !follow(schema, 0)
}
