package responsesws

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/llm-resilience/operator/internal/sidecar/memory"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

const (
	errorPrefix    = "llm-resilience: "
	invalidRequest = `"invalid_request_error"`
)

func newErrorEvent(status int, details rawjson.Value) rawjson.Object {
	return rawjson.Object{{Name: "type", Value: `"error"`}, {Name: "status", Value: rawjson.FormatNumber(status)}, {Name: "error", Value: details}}
}

// newLocalError returns an error event of the sidecar's own. parameter may be empty.
func newLocalError(status int, code, parameter rawjson.Text, message string) rawjson.Object {
	errorType := rawjson.Value(invalidRequest)
	if status >= http.StatusInternalServerError {
		errorType = `"server_error"`
	}
	return newErrorEvent(status, rawjson.Object{
		{Name: "type", Value: errorType},
		{Name: "code", Value: code.Value()},
		{Name: "message", Value: rawjson.Quote(errorPrefix + message).Value()},
		{Name: "param", Value: cmp.Or(parameter.Value(), "null")},
	}.Value())
}

func newNoMemoryError() rawjson.Object {
	return newLocalError(http.StatusServiceUnavailable, "server_error", "", memory.ErrBudgetExhausted.Error()+": raise its memory limit")
}

// newProviderError converts the body of an HTTP error or, if status is 0, the error event of a stream.
func newProviderError(status int, body rawjson.Value) rawjson.Object {
	if !body.IsObject() || !body.IsValid() {
		return newLocalError(cmp.Or(status, http.StatusBadGateway), "server_error", "", fmt.Sprintf("the provider returned status %d without a JSON error", status))
	}
	details := body.Get("error")
	if details.IsString() {
		details = `{"message":` + details + `}`
	} else if !details.IsObject() {
		details = body
	}
	if status == 0 && details.Get("type") == invalidRequest {
		status = http.StatusBadRequest
	}
	return newErrorEvent(cmp.Or(status, http.StatusInternalServerError), details)
}

// newSteerFailure returns the input of a response.steer event to the client, as a model without steering does.
func newSteerFailure(steer rawjson.Object) rawjson.Object {
	return rawjson.Object{
		{Name: "type", Value: `"response.steer.failed"`},
		{Name: "sequence_number", Value: "0"},
		{Name: "steer", Value: steer.Without("type").Value()},
		{Name: "error", Value: newLocalError(http.StatusBadRequest, "steering_not_supported", "", unsupportedEventMessage).Get("error")},
	}
}
