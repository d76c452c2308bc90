package fakeprovider

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// skipSignature replaces a Gemini signature in history that another model wrote.
const skipSignature = "skip_thought_signature_validator"

// validateRequest returns the step with which the vendor would reject a request, or nil.
func (p *Provider) validateRequest(request *Request) *Step {
	if !p.hasRoute(request) {
		return &Step{Error: InvalidRequest, Status: http.StatusNotFound, Message: "Invalid URL (" + request.Method + " " + request.Path + ")"}
	}
	if !p.acceptsKey(request.Key) {
		return &Step{Error: Auth}
	}
	v := newValidator(request.Model, request.Body, p.options.Compatible)
	v.header = request.Header
	v.require(request.API != Messages || request.Header.Get("Anthropic-Version") != "", "anthropic-version: header is required")
	v.validate(request.API)
	if limit := p.options.MaxOutputTokens; limit > 0 {
		v.checkOutputLimit(limit)
	}
	if !p.options.Compatible {
		v.checkIssuer(issuer(p.options.Name), request.API)
	}
	if v.err != nil {
		return &Step{Error: InvalidRequest, Message: v.err.Error(), Status: v.details.status, details: v.details}
	}
	return nil
}

func (p *Provider) hasRoute(request *Request) bool {
	query, _ := url.ParseQuery(request.Query)
	switch {
	case strings.Contains(request.Path, "/v1/v1"):
		return false
	case request.azure:
		return query.Get("api-version") != ""
	case request.API == Gemini:
		// Without alt=sse Gemini streams a JSON array, which no SDK asks for.
		return !request.Stream || query.Get("alt") == "sse"
	default:
		return p.options.Compatible || request.API == Other || strings.Contains(request.Path, "/v1/") || query.Has("api-version")
	}
}

func (p *Provider) acceptsKey(key string) bool {
	if len(p.options.Keys) > 0 {
		return slices.Contains(p.options.Keys, key)
	}
	return key != "" || p.options.Compatible
}

// checkIssuer rejects signatures and stored objects that come from anyone else.
func (v *validator) checkIssuer(self issuer, api API) {
	switch api {
	case Messages:
		for _, block := range v.body.Get("messages.#.content|@flatten").Array() {
			kind := block.Get("type").Str
			v.require(kind != "redacted_thinking", "Invalid `data` in `redacted_thinking` block")
			v.require(kind != "thinking" || block.Get("signature").Str == self.sign(block.Get("thinking").Str), "Invalid `signature` in `thinking` block")
		}
	case Responses:
		previous := v.body.Get("previous_response_id").Str
		v.require(previous == "" || self.hasIssued(previous), "Previous response with id '%s' not found.", previous)
		for _, item := range v.body.Get("input").Array() {
			id, kind, sealed := item.Get("id").Str, item.Get("type").Str, item.Get("encrypted_content").Str
			v.require(sealed == "" || sealed == self.sign("reasoning"), "The encrypted content for item %s could not be verified.", id)
			stored := kind == "item_reference" || kind == "reasoning" && sealed == ""
			v.require(!stored || self.hasIssued(id), "Item with id '%s' not found.", id)
		}
	case Gemini:
		for _, part := range v.body.Get("contents.#.parts|@flatten").Array() {
			v.require(isOwnSignature(self, getMember(part, "thoughtSignature")), "Corrupted thought signature.")
		}
	default:
	}
}

func isOwnSignature(self issuer, signature gjson.Result) bool {
	// Signatures are bytes, which JSON may contain in either base64 alphabet.
	standard := strings.NewReplacer("-", "+", "_", "/").Replace
	return !isPresent(signature) || standard(signature.Str) == standard(skipSignature) || standard(signature.Str) == self.sign("thought")
}
