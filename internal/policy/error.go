package policy

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/llm-resilience/operator/api/v1alpha1"
)

// InvalidError lists what is wrong with a policy. Each error names its field and the fix, and none
// repeats a value that may be a credential.
type InvalidError struct {
	Name        string
	FieldErrors field.ErrorList
}

func newInvalidError(name string, fieldErrors ...*field.Error) error {
	return &InvalidError{Name: name, FieldErrors: fieldErrors}
}

// Error formats the errors as kubectl prints the same ones from an API server.
func (e *InvalidError) Error() string {
	var text strings.Builder
	fmt.Fprintf(&text, "The %s %q is invalid: ", v1alpha1.Kind, e.Name)
	for _, fieldError := range e.FieldErrors {
		if len(e.FieldErrors) > 1 {
			text.WriteString("\n* ")
		}
		text.WriteString(fieldError.Error())
	}
	return text.String()
}
