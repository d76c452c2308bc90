package route

import (
	"cmp"
	"hash/maphash"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/llm-resilience/operator/internal/sidecar/call"
	"github.com/llm-resilience/operator/internal/sidecar/config"
)

// maxIssued bounds the ids and tokens that are remembered.
const maxIssued = 10_000

// ResponseAffinity remembers which fallback issued a response id or a continuation token, since only it can
// continue from there. It outlives a config.
type ResponseAffinity struct {
	seed    maphash.Seed
	byState *lru.Cache[uint64, issuer]
}

type issuer struct {
	target *config.Target
	index  int
}

// NewResponseAffinity returns an empty table.
func NewResponseAffinity() ResponseAffinity {
	byState, _ := lru.New[uint64, issuer](maxIssued) // Only a size below 1 is an error.
	return ResponseAffinity{seed: maphash.MakeSeed(), byState: byState}
}

// hashState identifies a response id or, with the model that the app asked for, a token. The app may
// take a refusal's token to another model, and then that one must get it.
func (a ResponseAffinity) hashState(responseID, token, model string) (_ uint64, ok bool) {
	if token == "" {
		model = ""
	}
	return maphash.Comparable(a.seed, [2]string{cmp.Or(token, responseID), model}), responseID != "" || token != ""
}

func (a ResponseAffinity) addIssuer(responseID, token, model string, by issuer) {
	if state, ok := a.hashState(responseID, token, model); ok {
		a.byState.Add(state, by)
	}
}

func (a ResponseAffinity) findIssuer(request *call.Request) (issuer, bool) {
	if state, ok := a.hashState(request.PreviousResponseID, request.ContinuationToken, request.Model); ok {
		return a.byState.Get(state)
	}
	return issuer{}, false
}
