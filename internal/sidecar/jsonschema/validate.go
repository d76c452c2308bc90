// Package jsonschema checks and rewrites the JSON Schemas of tools and output formats.
package jsonschema

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// maxSteps bounds the check of a schema whose references form a loop.
const maxSteps = 1000

// Accepts reports whether value certainly matches schema. A keyword that it cannot check makes it false.
func Accepts(schema, value rawjson.Value) bool {
	c := checker{root: schema.Object()}
	return c.matchSchema(value, schema)
}

type checker struct {
	root        rawjson.Object
	definitions map[string]rawjson.Value
	steps       int
}

func (c *checker) matchSchema(value, schema rawjson.Value) bool {
	if c.steps++; c.steps > maxSteps || !schema.IsObject() {
		return schema.IsTrue()
	}
	node := schema.Object()
	return !slices.ContainsFunc(node, func(m rawjson.Member) bool { return !c.matchKeyword(value, m, node) })
}

func (c *checker) matchKeyword(value rawjson.Value, keyword rawjson.Member, node rawjson.Object) bool {
	argument := keyword.Value
	switch keyword.Name {
	case "title", "description", "default", "examples", "$schema", "$defs", "definitions":
		return true
	case "type":
		return matchAny(argument, func(name rawjson.Value) bool { return hasType(value, name.Unescape()) })
	case "const":
		return value.Compact() == argument.Compact()
	case "enum":
		return matchAny(argument, func(option rawjson.Value) bool { return value.Compact() == option.Compact() })
	case "anyOf":
		return matchAny(argument, func(option rawjson.Value) bool { return c.matchSchema(value, option) })
	case "$ref":
		return c.matchSchema(value, c.resolveReference(argument.Unescape()))
	case "items":
		return !value.IsArray() || !matchAny(value, func(item rawjson.Value) bool { return !c.matchSchema(item, argument) })
	case "required":
		members := value.Object()
		return !value.IsObject() || !matchAny(argument, func(name rawjson.Value) bool { return !members.HasAny(name.Unescape()) })
	case "properties", "additionalProperties":
		return c.matchMembers(value, node)
	default:
		return isInBounds(value, keyword.Name, argument.Float())
	}
}

func (c *checker) matchMembers(value rawjson.Value, node rawjson.Object) bool {
	properties := node.Get("properties").Object()
	for _, member := range value.Object() {
		schema := properties.Get(member.Name)
		if schema == "" {
			schema = node.Get("additionalProperties")
		}
		if schema != "" && !c.matchSchema(member.Value, schema) {
			return false
		}
	}
	return true
}

func (c *checker) resolveReference(reference string) rawjson.Value {
	if c.definitions == nil {
		c.definitions = CollectDefinitions(c.root)
	}
	return c.definitions[reference]
}

// CollectDefinitions returns the schemas that the root of a schema defines, by the references to them.
func CollectDefinitions(root rawjson.Object) map[string]rawjson.Value {
	definitions := map[string]rawjson.Value{}
	for _, section := range []string{"$defs", "definitions"} {
		for _, definition := range root.Get(section).Object() {
			definitions["#/"+section+"/"+definition.Name] = definition.Value
		}
	}
	return definitions
}

func matchAny(values rawjson.Value, test func(rawjson.Value) bool) bool {
	return slices.ContainsFunc(slices.Collect(values.OneOrMany()), test)
}

func isNumber(value rawjson.Value) bool { return strings.ContainsAny(string(value[:1]), "-0123456789") }

func hasType(value rawjson.Value, typeName string) bool {
	switch typeName {
	case "object":
		return value.IsObject()
	case "array":
		return value.IsArray()
	case "string":
		return value.IsString()
	case "boolean":
		return value == "true" || value == "false"
	case "number":
		return isNumber(value)
	case "integer":
		return isNumber(value) && value.Float() == math.Trunc(value.Float())
	default:
		return typeName == "null" && value == "null"
	}
}

func isInBounds(value rawjson.Value, keyword string, bound float64) bool {
	var applies bool
	var measure float64
	switch keyword {
	case "minimum", "maximum":
		applies, measure = isNumber(value), value.Float()
	case "minLength", "maxLength":
		applies, measure = value.IsString(), float64(utf8.RuneCountInString(value.Unescape()))
	case "minItems", "maxItems":
		applies, measure = value.IsArray(), float64(len(slices.Collect(value.Elements())))
	default:
		return false
	}
	return !applies || measure == bound || (measure > bound) == strings.HasPrefix(keyword, "min")
}
