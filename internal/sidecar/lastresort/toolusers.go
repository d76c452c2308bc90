package lastresort

import (
	"hash/maphash"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/llm-resilience/operator/internal/sidecar/call"
	"github.com/llm-resilience/operator/internal/sidecar/config"
)

const (
	// toolUseRetention is how long a caller counts as an agent after a request with tools.
	toolUseRetention = 10 * time.Minute
	maxToolUsers     = 10_000
)

// ToolUsers remembers the callers that use tools. An agent takes a last resort for the model's own
// response, also to a request that has no tools, such as the one for a summary of its history.
type ToolUsers struct{ lastUse *lru.Cache[uint64, time.Time] }

var callerSeed = maphash.MakeSeed()

// NewToolUsers returns an empty set.
func NewToolUsers() ToolUsers {
	lastUse, _ := lru.New[uint64, time.Time](maxToolUsers) // Only a size below 1 is an error.
	return ToolUsers{lastUse}
}

func hashCaller(request *call.Request) uint64 {
	return maphash.String(callerSeed, request.Container) ^ request.CredentialHash
}

// Observe records a call, under a config. The history is read only if a last resort depends on it.
func (u ToolUsers) Observe(request *call.Request, cfg *config.Config) {
	isWithheld := func(chain config.Chain) bool { return chain.HasLastResort() && !chain.DuringToolUse }
	if request.DeclaresTools || slices.ContainsFunc(cfg.Chains, isWithheld) && request.Traits().UsesTools {
		u.lastUse.Add(hashCaller(request), request.Start)
	}
}

// Includes reports whether a call uses tools, or its caller did in the ten minutes before it.
func (u ToolUsers) Includes(request *call.Request) bool {
	lastUse, found := u.lastUse.Get(hashCaller(request))
	return found && request.Start.Sub(lastUse) <= toolUseRetention || request.Traits().UsesTools
}
