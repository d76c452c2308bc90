package gemini

import (
	"slices"
	"strings"

	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// convertSchema converts the API's own schema, a subset of OpenAPI's, into JSON Schema.
func convertSchema(v *ir.Validator, schema rawjson.Value) rawjson.Value {
	return v.RewriteSchema(v.ReadSchema(schema), func(node rawjson.Object) rawjson.Object {
		nullable := node.Get("nullable").IsTrue()
		node = toCamelCase(node).Without("nullable", "propertyOrdering")
		for i := range node {
			node[i] = convertKeyword(node[i])
		}
		if node.Get("type") == `"type_unspecified"` {
			node = node.Without("type")
		}
		if node.Get("format") == `"enum"` {
			node = node.Without("format")
		}
		if kind := node.Get("type"); kind == `"integer"` || kind == `"number"` {
			node = convertNumericEnum(node)
		}
		if nullable {
			node = allowNull(node)
		}
		return node
	})
}

// lowerCaseTypes converts a JSON Schema whose types are in upper case, which only this API accepts.
func lowerCaseTypes(v *ir.Validator, schema rawjson.Value) rawjson.Value {
	hasType := func(name string) bool { return strings.Contains(string(schema), name) }
	if !slices.ContainsFunc([]string{`"OBJECT"`, `"ARRAY"`, `"STRING"`, `"NUMBER"`, `"INTEGER"`, `"BOOLEAN"`, `"NULL"`}, hasType) {
		return v.ReadSchema(schema)
	}
	return v.RewriteSchema(v.ReadSchema(schema), func(node rawjson.Object) rawjson.Object {
		for i := range node {
			if node[i].Name == "type" {
				node[i] = convertKeyword(node[i])
			}
		}
		return node
	})
}

func convertKeyword(m rawjson.Member) rawjson.Member {
	switch m.Name {
	case "type":
		m.Value = rawjson.Value(strings.ToLower(string(m.Value)))
	case "minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties":
		m.Value = unquoteNumber(m.Value)
	case "example":
		return rawjson.Member{Name: "examples", Value: "[" + m.Value + "]"}
	case "defs":
		m.Name = "$defs"
	case "ref":
		return rawjson.Member{Name: "$ref", Value: rawjson.Value(strings.Replace(string(m.Value), "#/defs/", "#/$defs/", 1))}
	}
	return m
}

// unquoteNumber converts a number that the API writes as a string.
func unquoteNumber(value rawjson.Value) rawjson.Value {
	if number := rawjson.Value(value.Text()); number.IsValid() && (number == "0" || number.Float() != 0) {
		return number
	}
	return value
}

func convertNumericEnum(node rawjson.Object) rawjson.Object {
	if !node.Get("enum").IsArray() {
		return node
	}
	w := rawjson.NewAppendWriter([]byte{'['})
	for option := range node.Get("enum").Elements() {
		w.WriteItem(`$`, unquoteNumber(option))
	}
	w.Write(`]`)
	return node.With("enum", rawjson.NewValue(w.Bytes()))
}

func allowNull(node rawjson.Object) rawjson.Object {
	for i, m := range node {
		switch list := m.Value.IsArray() && m.Value.IsNonEmpty(); {
		case m.Name == "type" && m.Value.IsString():
			node[i].Value = "[" + m.Value + `,"null"]`
		case m.Name == "enum" && list:
			node[i].Value = m.Value[:len(m.Value)-1] + `,null]`
		case m.Name == "anyOf" && list:
			node[i].Value = m.Value[:len(m.Value)-1] + `,{"type":"null"}]`
		}
	}
	return node
}
