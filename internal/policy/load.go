package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kjson "sigs.k8s.io/json"

	"github.com/llm-resilience/operator/api/v1alpha1"
	"github.com/llm-resilience/operator/internal/policy/manifest"
	"github.com/llm-resilience/operator/internal/policy/schema"
	"github.com/llm-resilience/operator/internal/sidecar/config"
)

// Load admits one policy of a file that kubectl would take. Objects of other kinds are skipped.
// The name may be empty if the file contains one policy.
func Load(file []byte, name string) (*config.Config, error) {
	objects, err := findPolicies(file, name)
	if err != nil {
		return nil, err
	}
	if len(objects) > 1 {
		return nil, fmt.Errorf("the file contains %d policies (%s): choose one by name", len(objects), joinNames(objects))
	}
	return loadObject(objects[0])
}

// LoadAll admits every policy of a file, or every one of that name if name is not empty.
func LoadAll(file []byte, name string) ([]*config.Config, error) {
	objects, err := findPolicies(file, name)
	if err != nil {
		return nil, err
	}
	configs, errs := make([]*config.Config, len(objects)), make([]error, len(objects))
	for i, object := range objects {
		configs[i], errs[i] = loadObject(object)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return configs, nil
}

func findPolicies(file []byte, name string) ([]manifest.Object, error) {
	objects, err := manifest.Read(file)
	if err != nil {
		return nil, err
	}
	// Either the kind or the group is enough, so that a typo in the other is reported and not skipped.
	objects = slices.DeleteFunc(objects, func(o manifest.Object) bool {
		return !strings.EqualFold(o.GetKind(), v1alpha1.Kind) && !strings.HasPrefix(o.GetAPIVersion(), v1alpha1.Group)
	})
	if len(objects) == 0 {
		return nil, fmt.Errorf("the file contains no object with apiVersion: %s and kind: %s", v1alpha1.GroupVersion, v1alpha1.Kind)
	}
	all := joinNames(objects)
	objects = slices.DeleteFunc(objects, func(o manifest.Object) bool { return name != "" && o.GetName() != name })
	if len(objects) == 0 {
		return nil, fmt.Errorf("the file contains no policy named %q: choose one of %s", name, all)
	}
	return objects, nil
}

func joinNames(objects []manifest.Object) string {
	var all []string
	for _, object := range objects {
		all = append(all, object.GetName())
	}
	return strings.Join(all, ", ")
}

// loadObject validates in an API server's order, so that both report the same error first.
func loadObject(object manifest.Object) (*config.Config, error) {
	name := object.GetName()
	if object.GroupVersionKind() != v1alpha1.GroupVersion.WithKind(v1alpha1.Kind) {
		return nil, fmt.Errorf("no matches for kind %q in version %q: write apiVersion: %s and kind: %s",
			object.GetKind(), object.GetAPIVersion(), v1alpha1.GroupVersion, v1alpha1.Kind)
	}
	var p v1alpha1.LLMResiliencePolicy
	delete(object.Object, "status")
	encoded, err := json.Marshal(object.Object)
	if err != nil {
		return nil, err
	}
	unknown, decodeErr := kjson.UnmarshalStrict(encoded, &p)

	violations := schema.Check(object.Object["spec"])
	// The schema's reports also say which fields there are.
	unknown = slices.DeleteFunc(unknown, func(err error) bool { return strings.Contains(err.Error(), `"spec.`) })
	if err := errors.Join(slices.Concat(object.Duplicates, unknown, violations.Unknown)...); err != nil {
		return nil, fmt.Errorf("policy %q: strict decoding error: %w", name, err)
	}
	if fieldErrors := append(checkName(name), violations.FieldErrors()...); len(fieldErrors) > 0 {
		return nil, newInvalidError(name, fieldErrors...)
	}
	if decodeErr != nil {
		return nil, fmt.Errorf("policy %q: %w", name, decodeErr)
	}
	return Admit(&p, time.Now())
}

func checkName(name string) (fieldErrors field.ErrorList) {
	path := field.NewPath("metadata", "name")
	if name == "" {
		return field.ErrorList{field.Required(path, "give the policy a name, as text")}
	}
	for _, message := range validation.IsDNS1123Subdomain(name) {
		fieldErrors = append(fieldErrors, field.Invalid(path, name, message))
	}
	return fieldErrors
}
