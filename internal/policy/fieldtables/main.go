// Command fieldtables rewrites the field tables of the policy reference from the CRD's schema.
package main

import (
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/llm-resilience/operator/internal/policy/schema"
)

//go:generate go run .

const (
	referencePath = "../../../docs/policy.md"
	begin         = "<!-- The tables below are written by make generate, from the comments in api/v1alpha1. -->\n"
	end           = "\n<!-- End of the generated tables. -->"
)

func main() {
	text, err := os.ReadFile(referencePath)
	if err != nil {
		log.Fatal(err)
	}
	before, rest, _ := strings.Cut(string(text), begin)
	_, after, found := strings.Cut(rest, end)
	if !found {
		log.Fatalf("%s lacks the comments that mark its tables", referencePath)
	}
	if err := os.WriteFile(referencePath, []byte(before+begin+renderTables("spec", schema.Spec())+end+after), 0o644); err != nil {
		log.Fatal(err)
	}
}

// renderTables returns a table for object, and one for each of its sections and lists of objects.
func renderTables(path string, object *schema.Node) string {
	var rows, sections strings.Builder
	var walk func(prefix string, object *schema.Node)
	walk = func(prefix string, object *schema.Node) {
		for _, name := range listFieldNames(object) {
			field := object.Properties[name]
			kind := getTypeName(field)
			if slices.Contains(object.Required, name) {
				kind += ", required"
			}
			description := strings.NewReplacer("\n", " ", "<", `\<`, "*", `\*`).Replace(field.Description)
			fmt.Fprintf(&rows, "| `%s` | %s | %s |\n", prefix+name, kind, description)
			switch {
			case field.Items != nil && field.Items.Properties != nil:
				sections.WriteString(renderTables(path+"."+name+"[]", field.Items))
			case field.Properties != nil && path == "spec":
				sections.WriteString(renderTables(path+"."+name, field))
			default:
				walk(prefix+name+".", field)
			}
		}
	}
	walk("", object)
	return fmt.Sprintf("\n### `%s`\n\n| Field | Type | Meaning |\n|---|---|---|\n%s%s", path, &rows, &sections)
}

// listFieldNames puts the required fields first.
func listFieldNames(object *schema.Node) []string {
	optional := slices.DeleteFunc(slices.Sorted(maps.Keys(object.Properties)), func(name string) bool {
		return slices.Contains(object.Required, name)
	})
	return slices.Concat(object.Required, optional)
}

func getTypeName(field *schema.Node) string {
	const longestEnum = 5
	switch {
	case field.Items != nil:
		return fmt.Sprintf("list (max. %d) of %s", field.MaxItems, getTypeName(field.Items))
	case len(field.Enum) > longestEnum:
		return "[class](#error-classes)"
	case field.Enum != nil:
		return "`" + strings.Join(field.Enum, "`, `") + "`"
	case field.Minimum != nil && field.Maximum != nil:
		return fmt.Sprintf("%d to %d", *field.Minimum, *field.Maximum)
	case field.Accepts("1h30m") && !field.Accepts("name"):
		return "duration"
	default:
		return field.Type
	}
}
