package gemini

import (
	"strings"

	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// toCamelCase returns object with its names in camelCase. The API accepts snake_case too, and the SDKs mix
// the two.
func toCamelCase(object rawjson.Object) rawjson.Object {
	for i, member := range object {
		if !strings.Contains(member.Name, "_") {
			continue
		}
		words := strings.Split(member.Name, "_")
		for j := 1; j < len(words); j++ {
			if words[j] != "" {
				words[j] = strings.ToUpper(words[j][:1]) + words[j][1:]
			}
		}
		object[i].Name = strings.Join(words, "")
	}
	return object
}

// readKeyword returns the name of an enum's value, which may be in either case.
func readKeyword(value rawjson.Value) string { return strings.ToUpper(value.Unescape()) }
