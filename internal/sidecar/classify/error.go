package classify

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// maxMessage bounds the text that is searched and passed on.
const maxMessage = 4 << 10

// Error is a provider's error, extracted from its envelope.
type Error struct {
	// Status is the HTTP status or, for an error inside a 200, the one that the error names.
	Status int
	// Codes are the error's machine-readable names, in lower case.
	Codes []string
	// Message may echo the prompt, so it goes back to the caller and nowhere else.
	Message string
	Param   string

	inSuccess  bool
	retryDelay string
}

// envelopes are the paths at which providers put the error object.
var envelopes = []string{"error", "0.error", "response.error", "choices.0.error"}

// Parse reads an error body, or the data of an error event. Any text is accepted.
func Parse(status int, body string) Error {
	e := Error{Status: status, inSuccess: status == http.StatusOK}
	if !rawjson.Value(body).IsValid() {
		e.setMessage(body)
		return e
	}
	object := unwrapEnvelope(body)
	e.readObject(object)
	// OpenRouter quotes the error of the provider behind it.
	if quoted := object.Get("metadata.raw").Str; rawjson.Value(quoted).IsValid() {
		e.readObject(unwrapEnvelope(quoted))
	}
	// Its Responses API has only OpenAI's few codes inside the error, and the true cause beside it.
	if cause := cmp.Or(gjson.Get(body, "error_type").Str, gjson.Get(body, "response.error_type").Str); cause != "" && cause != "unmapped" {
		e.Codes = nil
		e.addCode(cause)
	}
	return e
}

func unwrapEnvelope(body string) gjson.Result {
	for _, path := range envelopes {
		if object := gjson.Get(body, path); rawjson.Value(object.Raw).IsNonEmpty() {
			return object
		}
	}
	return gjson.Parse(body)
}

func (e *Error) readObject(object gjson.Result) {
	if !object.IsObject() {
		e.setMessage(object.String())
		return
	}
	e.setMessage(object.Get("message").String())
	e.setMessage(object.Get("detail").Str)
	e.Param = truncateText(object.Get("param").Str)
	// Servers built on pydantic list each invalid field, with a copy of its value.
	if issues := cmp.Or(object.Get("message.detail").Raw, object.Get("detail").Raw); rawjson.Value(issues).IsArray() {
		e.readValidationIssues(rawjson.Value(issues))
	}
	for _, path := range []string{"code", "type", "status", "status_code", "innererror.code", "details.error_code", "metadata.error_type", "availability.code"} {
		e.addCode(object.Get(path).String())
	}
	if object.Get("metadata.flagged_input").Exists() {
		e.addCode(codeModerated)
	}
	if details := object.Get("details"); details.IsArray() {
		for detail := range details.Values() {
			e.readGoogleDetail(detail)
		}
	}
}

func (e *Error) readValidationIssues(issues rawjson.Value) {
	var paths, messages []string
	for issue := range issues.Elements() {
		var path []string
		for segment := range issue.Get("loc").Elements() {
			if segment != `"body"` {
				path = append(path, cmp.Or(segment.Unescape(), string(segment)))
			}
		}
		paths = append(paths, strings.Join(path, "."))
		messages = append(messages, strings.Join(path, ".")+": "+cmp.Or(issue.Get("msg"), issue.Get("type")).Unescape())
	}
	e.Param = truncateText(strings.Join(paths, " "))
	e.setMessage(strings.Join(messages, "; "))
}

var (
	// fieldPath has at most three names, since deeper ones may be keys of the caller's own schema.
	fieldPath  = regexp.MustCompile(`^[a-zA-Z_]{1,40}(\[\])?(\.[a-zA-Z_]{1,40}(\[\])?){0,2}`)
	arrayIndex = regexp.MustCompile(`\[\d+\]|\.\d+`)
)

// FindField returns the path of the request's member that the error names, without indexes, or "".
func (e Error) FindField() string {
	path := e.Param
	if prefix, _, found := strings.Cut(e.Message, ": "); path == "" && found && !strings.Contains(prefix, " ") && prefix == strings.ToLower(prefix) {
		path = prefix // Anthropic's form.
	}
	return fieldPath.FindString(arrayIndex.ReplaceAllString(path, "[]"))
}

func (e *Error) readGoogleDetail(detail gjson.Result) {
	e.addCode(detail.Get("reason").Str)
	if delay := detail.Get("retryDelay").Str; delay != "" {
		e.retryDelay = truncateText(delay)
	}
	if quotas := detail.Get("violations.#.quotaId").Raw; strings.Contains(quotas, "PerDay") || strings.Contains(quotas, "Daily") {
		e.addCode(codeDailyQuota)
	}
}

func (e *Error) addCode(code string) {
	if status, err := strconv.Atoi(code); err == nil {
		if e.Status == http.StatusOK && status >= 400 && status <= 599 {
			e.Status = status
		}
		return
	}
	// A flat error has its envelope's "type" among its own fields.
	if code != "" && code != "error" {
		e.Codes = append(e.Codes, strings.ToLower(truncateText(code)))
	}
}

func (e *Error) setMessage(message string) {
	if message != "" {
		e.Message = truncateText(message)
	}
}

// truncateText also copies, since bodies are in pooled buffers.
func truncateText(text string) string { return strings.Clone(text[:min(len(text), maxMessage)]) }
