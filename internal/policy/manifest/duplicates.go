package manifest

import (
	"fmt"

	"go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// findDuplicates finds the repeated keys of a value that was decoded into a yaml.MapSlice. A key that
// overrides one merged in with << is not among them.
func findDuplicates(path *field.Path, written any) (found []error) {
	switch written := written.(type) {
	case []any:
		for i, item := range written {
			found = append(found, findDuplicates(path.Index(i), item)...)
		}
	case yaml.MapSlice:
		seen := map[string]bool{}
		for _, item := range written {
			key := fmt.Sprint(item.Key)
			if seen[key] {
				found = append(found, fmt.Errorf("duplicate field %q (write it once)", path.Child(key)))
			}
			seen[key] = true
			found = append(found, findDuplicates(path.Child(key), item.Value)...)
		}
	}
	return found
}

// findValues returns each value that was written under a key.
func findValues(written any, key string) (values []any) {
	mapping, _ := written.(yaml.MapSlice)
	for _, item := range mapping {
		if name, _ := item.Key.(string); name == key {
			values = append(values, item.Value)
		}
	}
	return values
}
