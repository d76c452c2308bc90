// Package classify gives a provider's error its class and its retry delay.
package classify

// Class is what went wrong, in the terms that decide retries, fallbacks and breakers.
type Class string

// The classes. Their names appear in policies, headers and metrics.
const (
	RateLimit      Class = "RateLimit"
	Overloaded     Class = "Overloaded"
	ServerError    Class = "ServerError"
	Network        Class = "Network"
	Malformed      Class = "Malformed"
	Timeout        Class = "Timeout"
	Auth           Class = "Auth"
	Quota          Class = "Quota"
	ModelNotFound  Class = "ModelNotFound"
	ContextWindow  Class = "ContextWindow"
	TooLarge       Class = "TooLarge"
	Unsupported    Class = "Unsupported"
	ContentPolicy  Class = "ContentPolicy"
	InvalidRequest Class = "InvalidRequest"
)

// Classes lists every class.
var Classes = []Class{
	RateLimit, Overloaded, ServerError, Network, Malformed, Timeout,
	Auth, Quota, ModelNotFound, ContextWindow, TooLarge, Unsupported, ContentPolicy, InvalidRequest,
}

// IsTransient reports whether the same call to the same target may succeed later.
func (c Class) IsTransient() bool {
	switch c {
	case RateLimit, Overloaded, ServerError, Network, Malformed, Timeout:
		return true
	default:
		return false
	}
}

// Kind is "transient" or "permanent".
func (c Class) Kind() string {
	if c.IsTransient() {
		return "transient"
	}
	return "permanent"
}

// IsTargetFault reports whether the target caused the error, so that other calls would get it too.
func (c Class) IsTargetFault() bool {
	return c.IsTransient() || c == Auth || c == Quota || c == ModelNotFound
}

// IsRequestMismatch reports whether this one request exceeds the target's limits or features. Another
// model may accept it, but a last resort would hide the error from an app that must change the request.
func (c Class) IsRequestMismatch() bool {
	return c == ContextWindow || c == TooLarge || c == Unsupported
}

// FallsBackByDefault reports whether a chain moves to its next target by default.
func (c Class) FallsBackByDefault() bool { return c.IsTargetFault() || c.IsRequestMismatch() }
