package jsonschema

import (
	"slices"
	"strings"

	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// maxDepth bounds a walk over a schema, which reads each level once for each level above it.
const maxDepth = 32

// Rewrite returns schema with each of its subschemas, and then itself, replaced by the members that edit
// returns for it. ok is false if schema is nested deeper than maxDepth.
func Rewrite(schema rawjson.Value, edit func(rawjson.Object) rawjson.Object) (_ rawjson.Value, ok bool) {
	r := rewriter{edit: edit}
	schema = r.rewrite(schema, 0)
	return schema, !r.isTooDeep
}

type rewriter struct {
	edit      func(rawjson.Object) rawjson.Object
	isTooDeep bool
}

func (r *rewriter) rewrite(schema rawjson.Value, depth int) rawjson.Value {
	if r.isTooDeep = r.isTooDeep || depth > maxDepth; r.isTooDeep || !schema.IsArray() && !schema.IsObject() {
		return schema
	}
	if schema.IsArray() {
		w := rawjson.NewAppendWriter([]byte{'['})
		for element := range schema.Elements() {
			w.WriteItem(`$`, r.rewrite(element, depth+1))
		}
		return rawjson.NewValue(append(w.Bytes(), ']'))
	}
	node := schema.Object()
	for i, member := range node {
		switch member.Name {
		case "items", "prefixItems", "additionalProperties", "anyOf", "any_of", "oneOf", "allOf":
			node[i].Value = r.rewrite(member.Value, depth+1)
		case "properties", "$defs", "definitions", "defs":
			named := member.Value.Object()
			for j := range named {
				named[j].Value = r.rewrite(named[j].Value, depth+1)
			}
			node[i].Value = named.Value()
		}
	}
	return r.edit(node).Value()
}

// MatchAll reports whether schema and all its subschemas pass a test.
func MatchAll(schema rawjson.Value, test func(rawjson.Object) bool) bool {
	allPass := true
	_, ok := Rewrite(schema, func(node rawjson.Object) rawjson.Object {
		allPass = test(node) && allPass
		return node
	})
	return ok && allPass
}

// DescribesObject reports whether o is the schema of an object, perhaps among other types.
func DescribesObject(o rawjson.Object) bool {
	return o.Get("properties") != "" || strings.Contains(string(o.Get("type")), `"object"`)
}

// AppendDescription returns o with text added to its description.
func AppendDescription(o rawjson.Object, text rawjson.Text) rawjson.Object {
	if description := o.Get("description").Text(); description != "" {
		text = description + `\n` + text
	}
	return o.With("description", text.Value())
}

// InlineRootReference returns schema with a reference at its root replaced by what it refers to, since the APIs
// look for a type there.
func InlineRootReference(schema rawjson.Value) rawjson.Value {
	root := schema.Object()
	reference := root.Get("$ref")
	if reference == "" {
		return schema
	}
	definition := CollectDefinitions(root)[reference.Unescape()].Object()
	if len(definition) == 0 {
		return schema
	}
	defined := map[string]bool{"$ref": true}
	for _, member := range definition {
		defined[member.Name] = true
	}
	return append(definition, slices.DeleteFunc(root, func(m rawjson.Member) bool { return defined[m.Name] })...).Value()
}

// CompleteRoot returns the schema of a tool's input with the type and properties that most APIs
// require at its root.
func CompleteRoot(schema rawjson.Value) rawjson.Value {
	root := schema.Object()
	switch {
	case root.Get("type") != "" && root.Get("properties") != "":
		return schema
	case root.Get("type") == "":
		root = root.With("type", `"object"`)
	}
	if root.Get("properties") == "" {
		root = root.With("properties", `{}`)
	}
	return root.Value()
}

// IsStrict reports whether OpenAI accepts schema as strict: the root is an object, and every object requires all
// its properties and allows no others.
func IsStrict(schema rawjson.Value) bool {
	return schema.Get("type") == `"object"` && MatchAll(schema, func(node rawjson.Object) bool {
		if node.HasAny("oneOf", "allOf", "not", "if", "patternProperties", "uniqueItems") ||
			!node.HasAny("type", "anyOf", "$ref") {
			return false
		}
		if !DescribesObject(node) {
			return true
		}
		required := map[string]bool{}
		for name := range node.Get("required").Elements() {
			required[name.Unescape()] = true
		}
		optional := func(m rawjson.Member) bool { return !required[m.Name] }
		return node.Get("additionalProperties") == "false" && !slices.ContainsFunc(node.Get("properties").Object(), optional)
	})
}
