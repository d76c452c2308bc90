package fakeprovider

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// Cause is why a provider fails a request.
type Cause string

// The causes.
const (
	RateLimit      Cause = "RateLimit"
	Overloaded     Cause = "Overloaded"
	ServerError    Cause = "ServerError"
	Auth           Cause = "Auth"
	Quota          Cause = "Quota"
	ModelNotFound  Cause = "ModelNotFound"
	ContextWindow  Cause = "ContextWindow"
	TooLarge       Cause = "TooLarge"
	ContentPolicy  Cause = "ContentPolicy"
	InvalidRequest Cause = "InvalidRequest"
)

// UnmarshalText rejects a cause that does not exist.
func (v *Cause) UnmarshalText(text []byte) error {
	return parseEnum(v, text, slices.Sorted(maps.Keys(openAIErrors))...)
}

// vendorError is how a vendor reports a cause. For Gemini, code contains the error's details.
type vendorError struct {
	status  int
	kind    string
	code    string
	message string
}

// errorDetails overrides members of an OpenAI error.
type errorDetails struct {
	status      int
	code, param string
}

var openAIErrors = map[Cause]vendorError{
	RateLimit:      {429, "requests", "rate_limit_exceeded", "Rate limit reached on requests per min (RPM): Limit 500, Used 500, Requested 1."},
	Overloaded:     {503, "server_error", "server_is_overloaded", "The engine is currently overloaded, please try again later."},
	ServerError:    {500, "server_error", "server_error", "The server had an error while processing your request."},
	Auth:           {401, "invalid_request_error", "invalid_api_key", "Incorrect API key provided."},
	Quota:          {429, "insufficient_quota", "insufficient_quota", "You exceeded your current quota, please check your plan and billing details."},
	ModelNotFound:  {404, "invalid_request_error", "model_not_found", "The model does not exist or you do not have access to it."},
	ContextWindow:  {400, "invalid_request_error", "context_length_exceeded", "This model's maximum context length is 128000 tokens."},
	TooLarge:       {429, "tokens", "rate_limit_exceeded", "Request too large for this model on tokens per min (TPM): Limit 30000, Requested 45000."},
	ContentPolicy:  {400, "invalid_request_error", "content_policy_violation", "Your request was rejected as a result of our safety system."},
	InvalidRequest: {400, "invalid_request_error", "", "The request is not valid."},
}

// azureErrors are those in which Azure differs from OpenAI.
var azureErrors = map[Cause]vendorError{
	RateLimit:     {429, "", "429", "Requests to this deployment have exceeded token rate limit of your current pricing tier."},
	Auth:          {401, "", "401", "Access denied due to invalid subscription key or wrong API endpoint."},
	ModelNotFound: {404, "", "DeploymentNotFound", "The API deployment for this resource does not exist."},
	ContentPolicy: {400, "", "content_filter", "The response was filtered due to the prompt triggering the content management policy."},
}

var anthropicErrors = map[Cause]vendorError{
	RateLimit:      {429, "rate_limit_error", "", "This request would exceed the rate limit for your organization."},
	Overloaded:     {529, "overloaded_error", "", "Overloaded"},
	ServerError:    {500, "api_error", "", "Internal server error"},
	Auth:           {401, "authentication_error", "", "invalid x-api-key"},
	Quota:          {400, "invalid_request_error", "", "Your credit balance is too low to access the Anthropic API."},
	ModelNotFound:  {404, "not_found_error", "", "model: unknown"},
	ContextWindow:  {400, "invalid_request_error", "", "prompt is too long: 250000 tokens > 200000 maximum"},
	TooLarge:       {413, "request_too_large", "", "Request exceeds the maximum allowed number of bytes."},
	ContentPolicy:  {400, "invalid_request_error", "", "Output blocked by content filtering policy"},
	InvalidRequest: {400, "invalid_request_error", "", "The request is not valid."},
}

const (
	googleDetail = `{"@type": "type.googleapis.com/google.rpc.`
	googleQuota  = googleDetail + `QuotaFailure","violations": [{"quotaId": "GenerateRequests`
	// Gemini has no error for content policy: it returns 200.
	geminiBlocked = `{"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"},"usageMetadata": {"promptTokenCount": 25,"totalTokenCount": 25}}`
)

var geminiErrors = map[Cause]vendorError{
	RateLimit:      {429, "RESOURCE_EXHAUSTED", googleQuota + `PerMinutePerProjectPerModel"}]}`, "You exceeded your current quota."},
	Overloaded:     {503, "UNAVAILABLE", "", "The model is overloaded. Please try again later."},
	ServerError:    {500, "INTERNAL", "", "An internal error has occurred."},
	Auth:           {400, "INVALID_ARGUMENT", googleDetail + `ErrorInfo","reason": "API_KEY_INVALID"}`, "API key not valid. Please pass a valid API key."},
	Quota:          {429, "RESOURCE_EXHAUSTED", googleQuota + `PerDayPerProjectPerModel"}]}`, "You exceeded your current quota."},
	ModelNotFound:  {404, "NOT_FOUND", "", "This model is not found for API version v1beta, or is not supported for generateContent."},
	ContextWindow:  {400, "INVALID_ARGUMENT", "", "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."},
	TooLarge:       {400, "INVALID_ARGUMENT", "", "Request payload size exceeds the limit: 20971520 bytes."},
	InvalidRequest: {400, "INVALID_ARGUMENT", "", "The request is not valid."},
}

func (s Step) getCause() Cause {
	usual := map[int]Cause{401: Auth, 404: ModelNotFound, 429: RateLimit, 503: Overloaded, 529: Overloaded}
	switch {
	case s.Error != "" || usual[s.Status] != "":
		return cmp.Or(s.Error, usual[s.Status])
	case s.Status >= http.StatusInternalServerError:
		return ServerError
	case s.Status >= http.StatusMultipleChoices:
		return InvalidRequest
	case s.Fault == ErrorEvent:
		return Overloaded
	default:
		return ""
	}
}

// getVendorError returns the step's error in the format of the request's vendor.
func (s Step) getVendorError(request *Request) vendorError {
	e := openAIErrors[s.getCause()]
	switch {
	case request.API == Messages:
		e = anthropicErrors[s.getCause()]
	case request.API == Gemini:
		e = geminiErrors[s.getCause()]
	case request.azure:
		e = cmp.Or(azureErrors[s.getCause()], e)
	}
	e.status, e.message = cmp.Or(s.Status, e.status), cmp.Or(s.Message, e.message)
	return e
}

func (s Step) encodeErrorBody(resp response) string {
	e := s.getVendorError(resp.request)
	switch resp.request.API {
	case Messages:
		return fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%s},"request_id":%q}`, e.kind, quote(e.message), resp.formatID("req_", 0))
	case Gemini:
		details := slices.DeleteFunc([]string{e.code}, func(detail string) bool { return detail == "" })
		if s.RetryAfter > 0 {
			details = append(details, fmt.Sprintf(`%sRetryInfo","retryDelay": "%gs"}`, googleDetail, time.Duration(s.RetryAfter).Seconds()))
		}
		return fmt.Sprintf(`{"error": {"code": %d,"message": %s,"status": %q,"details": %s}}`, e.status, quote(e.message), e.kind, encodeArray(details))
	default:
		return `{"error":` + e.encodeOpenAIObject(s.details) + `}`
	}
}

func (e vendorError) encodeOpenAIObject(details errorDetails) string {
	orNull := func(text string) string {
		if text == "" {
			return "null"
		}
		return quote(text)
	}
	return fmt.Sprintf(`{"message":%s,"type":%s,"param":%s,"code":%s}`,
		quote(e.message), orNull(e.kind), orNull(details.param), orNull(cmp.Or(details.code, e.code)))
}

// encodeErrorEvents returns the step's error inside a stream of which some events have been sent.
func (s Step) encodeErrorEvents(resp response, sent int) string {
	switch api := resp.request.API; api {
	case Gemini:
		return s.encodeErrorBody(resp) + "\n"
	case Messages:
		return event{name: "error", data: s.encodeErrorBody(resp)}.encode(api)
	case Responses:
		object := s.getVendorError(resp.request).encodeOpenAIObject(s.details)
		failed := fmt.Sprintf(`{"type":"response.failed","response":%s,"sequence_number":%d}`, encodeResponseObject(resp, "failed", nil, object), sent+1)
		return event{name: "error", data: fmt.Sprintf(`{"type":"error","error":%s,"sequence_number":%d}`, object, sent)}.encode(api) +
			event{name: "response.failed", data: failed}.encode(api)
	default:
		return event{data: s.encodeErrorBody(resp)}.encode(api)
	}
}

func (s Step) setRetryAfter(header http.Header, request *Request) {
	delay := time.Duration(s.RetryAfter)
	if delay == 0 || request.API == Gemini {
		return
	}
	header.Set("Retry-After", strconv.Itoa(int(math.Ceil(delay.Seconds()))))
	if request.azure {
		header.Set("Retry-After-Ms", strconv.FormatInt(delay.Milliseconds(), 10))
	}
}
