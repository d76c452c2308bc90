// Package fakeprovider is a scriptable fake of an LLM provider, for tests, the demo and
// benchmarks. It serves Chat, Responses, Embeddings (on Azure's paths too), Messages and Gemini in
// each vendor's own format, and rejects what that vendor would reject.
//
// It shares no code with the sidecar or with the vendors' SDKs, so that it can verify both.
package fakeprovider

import (
	"cmp"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"
)

const defaultRecordLimit = 1000

// Options describe a provider. The zero value is a vendor that takes any key.
type Options struct {
	// Name appears in the default response. It also signs ids and thinking, which a provider of
	// another name rejects.
	Name string
	// Keys are the accepted API keys. With none, a vendor takes any key but requires one.
	Keys []string
	// Compatible makes it a server such as vLLM: it needs no key, and ignores unknown fields.
	Compatible bool
	// MaxOutputTokens rejects requests that allow more, whatever their model.
	MaxOutputTokens int
	// Record is how many of the latest requests are kept: 1,000 if zero, none if negative.
	Record int
}

// Provider is an http.Handler that follows its scripts.
type Provider struct {
	options Options

	mu       sync.Mutex
	scripts  map[string]*Script
	requests []*Request
	count    int
}

// New returns a provider that serves every valid request until it is given a script.
func New(options Options) *Provider {
	options.Name = cmp.Or(options.Name, "fake")
	options.Record = cmp.Or(options.Record, defaultRecordLimit)
	return &Provider{options: options, scripts: map[string]*Script{}}
}

// Name is the name in the provider's options.
func (p *Provider) Name() string { return p.options.Name }

// Text is the text of a response whose step names no content.
func (p *Provider) Text() string { return "This is the answer from " + p.options.Name + "." }

// Load replaces the script for script.Model.
func (p *Provider) Load(script Script) {
	script.Steps = slices.Clone(script.Steps)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.scripts[script.Model] = &script
}

// Next makes the provider follow these steps, one per request, and be healthy after them.
func (p *Provider) Next(steps ...Step) { p.Load(Script{Steps: steps}) }

// Always makes the provider take this step on every request. The zero Step makes it healthy.
func (p *Provider) Always(step Step) { p.Load(Script{Default: step}) }

// Reset forgets all scripts and requests.
func (p *Provider) Reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.scripts)
	p.requests, p.count = nil, 0
}

// Count is the number of requests that have arrived, recorded or not.
func (p *Provider) Count() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.count
}

// Requests returns the recorded requests, oldest first.
func (p *Provider) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	requests := make([]Request, len(p.requests))
	for i, request := range p.requests {
		requests[i] = *request
	}
	return requests
}

// Last returns the latest request, or the zero Request.
func (p *Provider) Last() Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.requests) == 0 {
		return Request{}
	}
	return *p.requests[len(p.requests)-1]
}

func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	request := newRequest(r, string(body))
	step, serial := p.recordRequest(request, p.validateRequest(request))
	defer p.recordEnd(request, r)

	writer := responder{w: w, ctx: r.Context(), request: request, step: step}
	writer.send(p.buildResponse(request, step, serial))
}

// recordRequest records a request and chooses its step. A rejected request consumes no step.
func (p *Provider) recordRequest(request *Request, rejection *Step) (step Step, serial int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.count++
	if p.options.Record > 0 {
		p.requests = append(p.requests, request)
		p.requests = slices.Delete(p.requests, 0, max(0, len(p.requests)-p.options.Record))
	}
	script := cmp.Or(p.scripts[request.Model], p.scripts[""], &Script{})
	if rejection != nil && script.peekStep().Raw == nil {
		request.Rejected = cmp.Or(rejection.Message, string(rejection.Error))
		return *rejection, p.count
	}
	if script.Select != nil && len(script.Steps) == 0 {
		return script.Select(*request), p.count
	}
	return script.takeStep(), p.count
}

func (p *Provider) recordEnd(request *Request, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	request.Ended, request.Disconnected = time.Now(), r.Context().Err() != nil
}
