package v1alpha1

// Patterns are written as self.matches rules, because a rule's message can say how to fix the
// value. Package policy applies them too, and understands no other form of rule. Their reason is
// Forbidden because API servers word Invalid differently from one version to the next.

// Name identifies a provider or a chain. It appears in URLs, headers and metrics.
//
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')",reason=FieldValueForbidden,message="use lower-case letters, digits, '-' and '.', with a letter or digit at each end"
type Name = string

// Duration is a length of time, such as 500ms, 30s or 1h30m. It is a string so that every stored
// policy can be decoded.
//
// +kubebuilder:validation:MaxLength=32
// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')",reason=FieldValueForbidden,message="write a number and a unit (ms, s, m or h), such as 30s or 1h30m"
type Duration string

// Timestamp is a moment in the form of RFC 3339, such as 2030-01-31T09:30:00Z.
//
// +kubebuilder:validation:MaxLength=40
// +kubebuilder:validation:XValidation:rule="self.matches('^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]+)?(Z|[+-][0-9]{2}:[0-9]{2})$')",reason=FieldValueForbidden,message="write a date, a time and a zone, such as 2030-01-31T09:30:00Z"
type Timestamp string

// ErrorClass is what went wrong, in the terms that decide retries, fallbacks and breakers.
//
// +kubebuilder:validation:Enum=RateLimit;Overloaded;ServerError;Network;Malformed;Timeout;Auth;Quota;ModelNotFound;ContextWindow;TooLarge;Unsupported;ContentPolicy;InvalidRequest
type ErrorClass string
