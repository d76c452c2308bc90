package schema

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Violations lists the ways in which a value violates its schema.
type Violations struct {
	// Unknown has an error for each field that the schema lacks.
	Unknown []error

	keywords, patterns field.ErrorList
}

// Check examines a spec as k8s.io/apimachinery/pkg/util/json decodes it. As on an API server, a
// member that is null counts as absent.
func Check(spec any) Violations {
	var v Violations
	path := field.NewPath("spec")
	if spec == nil {
		v.add(field.Required(path, ""))
	} else {
		v.check(Spec(), path, spec)
	}
	return v
}

// FieldErrors lists the errors that an API server would report. It tries patterns only on an object
// of the right shape and size.
func (v Violations) FieldErrors() field.ErrorList {
	hasStructuralError := slices.ContainsFunc(v.keywords, func(err *field.Error) bool {
		return err.Type != field.ErrorTypeInvalid && err.Type != field.ErrorTypeDuplicate
	})
	if hasStructuralError {
		return v.keywords
	}
	return slices.Concat(v.keywords, v.patterns)
}

func (v *Violations) add(err *field.Error) { v.keywords = append(v.keywords, err) }

func (v *Violations) addBoundsError(path *field.Path, value any, format string, bound any) {
	v.add(field.Invalid(path, value, path.String()+" in body should "+fmt.Sprintf(format, bound)))
}

func (v *Violations) check(n *Node, path *field.Path, value any) {
	if actual := getTypeName(value); actual != n.Type {
		v.add(field.TypeInvalid(path, actual, fmt.Sprintf("%s in body must be of type %s: %q", path, n.Type, actual)))
		return
	}
	switch value := value.(type) {
	case map[string]any:
		v.checkObject(n, path, value)
	case []any:
		v.checkArray(n, path, value)
	case string:
		v.checkString(n, path, value)
	case int64:
		v.checkInteger(n, path, value)
	}
}

func getTypeName(value any) string {
	switch value.(type) {
	case map[string]any:
		return "object"
	case []any:
		return "array"
	case string:
		return "string"
	case int64:
		return "integer"
	case float64:
		return "number"
	case bool:
		return "boolean"
	default:
		return "null"
	}
}

func (v *Violations) checkObject(n *Node, path *field.Path, object map[string]any) {
	if n.FreeForm {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		switch member := n.Properties[name]; {
		case member == nil:
			known := strings.Join(slices.Sorted(maps.Keys(n.Properties)), ", ")
			v.Unknown = append(v.Unknown, fmt.Errorf("unknown field %q (%s has: %s)", path.Child(name), path, known))
		case object[name] != nil:
			v.check(member, path.Child(name), object[name])
		}
	}
	for _, name := range n.Required {
		if object[name] == nil {
			v.add(field.Required(path.Child(name), ""))
		}
	}
}

func (v *Violations) checkArray(n *Node, path *field.Path, items []any) {
	if len(items) > n.MaxItems {
		v.add(field.TooMany(path, len(items), n.MaxItems))
		return
	}
	if len(items) < n.MinItems {
		v.addBoundsError(path, len(items), "have at least %d items", n.MinItems)
	}
	seen := map[string]bool{}
	for i, item := range items {
		v.check(n.Items, path.Index(i), item)
		if key := n.getItemKey(item); key != nil {
			if seen[fmt.Sprint(key)] {
				v.add(field.Duplicate(path.Index(i), key))
			}
			seen[fmt.Sprint(key)] = true
		}
	}
}

// getItemKey returns the part of a list's item that must be unique, if any.
func (n *Node) getItemKey(item any) any {
	object, isObject := item.(map[string]any)
	switch {
	case n.ListType == "set":
		return item
	case n.ListType == "map" && isObject && object[n.ListMapKeys[0]] != nil:
		return map[string]any{n.ListMapKeys[0]: object[n.ListMapKeys[0]]}
	default:
		return nil
	}
}

func (v *Violations) checkString(n *Node, path *field.Path, text string) {
	switch length := utf8.RuneCountInString(text); {
	case n.MaxLength > 0 && length > n.MaxLength:
		v.add(field.TooLong(path, "", n.MaxLength))
	case length < n.MinLength:
		v.addBoundsError(path, text, "be at least %d chars long", n.MinLength)
	case n.Enum != nil && !slices.Contains(n.Enum, text):
		v.add(field.NotSupported(path, text, n.Enum))
	}
	for _, pattern := range n.Patterns {
		if !pattern.regexp.MatchString(text) {
			v.patterns = append(v.patterns, field.Forbidden(path, pattern.message))
		}
	}
}

func (v *Violations) checkInteger(n *Node, path *field.Path, number int64) {
	if n.Minimum != nil && number < *n.Minimum {
		v.addBoundsError(path, number, "be greater than or equal to %d", *n.Minimum)
	}
	if n.Maximum != nil && number > *n.Maximum {
		v.addBoundsError(path, number, "be less than or equal to %d", *n.Maximum)
	}
}

// Accepts reports whether a value meets the schema.
func (n *Node) Accepts(value any) bool {
	var v Violations
	v.check(n, nil, value)
	return len(v.Unknown)+len(v.FieldErrors()) == 0
}
