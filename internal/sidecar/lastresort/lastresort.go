// Package lastresort responds to a call that no target could, from the cache or with static text.
package lastresort

import (
	"net/http"
	"strconv"
	"time"

	"github.com/llm-resilience/operator/internal/sidecar/call"
	"github.com/llm-resilience/operator/internal/sidecar/config"
	"github.com/llm-resilience/operator/internal/sidecar/translate"
)

// FindResponse returns the first of a chain's last resorts that suits the request.
func (c *Cache) FindResponse(chain *config.Chain, key Key, request *call.Request) (call.Response, bool) {
	// Either would claim that something was stored or done when it was not, or be joined to another response.
	if traits := request.Traits(); traits.Stateful || traits.SideEffects || traits.Prefill || request.ContinuationToken != "" {
		return call.Response{}, false
	}
	index := len(chain.Targets)
	if chain.CacheMaxAge > 0 {
		if e, ok := c.get(key); ok && time.Since(e.stored) <= time.Duration(chain.CacheMaxAge) {
			cached := newResponse(config.CacheName, index, e.body, e.stream)
			cached.Header.Set("Age", strconv.Itoa(int(time.Since(e.stored).Seconds())))
			return cached, true
		}
		index++
	}
	if chain.StaticText == "" {
		return call.Response{}, false
	}
	body, err := translate.FormatStaticResponse(translate.NewRequest(request), chain.StaticText)
	return newResponse(config.StaticName, index, body, request.Stream), err == nil
}

func newResponse(name string, index int, body []byte, stream bool) call.Response {
	return call.Response{
		FrameReader: call.NewBodyReader(body), Attempt: &call.Attempt{Target: call.TargetKey{Provider: name}, TargetIndex: index},
		Status: http.StatusOK, Header: call.NewContentTypeHeader(stream), Stream: stream,
	}
}
