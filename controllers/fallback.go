package controllers

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/llm-resilience/operator/api/v1alpha1"
	"github.com/llm-resilience/operator/internal/sidecar/config"
	"github.com/llm-resilience/operator/internal/sidecar/status"
)

const (
	// FallbackReady turns false at blockedPercent of largeSampleSize calls or more, or at smallSampleBlockedPercent
	// of fewer. It turns true again below recoveredPercent. Either change needs minSampleSize calls.
	minSampleSize             = 5
	largeSampleSize           = 20
	smallSampleBlockedPercent = 80
	blockedPercent            = 50
	recoveredPercent          = 35

	// maxPercentDrift is how far the share may move from the one in the message before that is rewritten.
	maxPercentDrift    = 15
	maxCausesInMessage = 2

	maxReportedCalls = 1000
	maxPhraseBytes   = 96
)

var unsafePhraseText = regexp.MustCompile(`[^\w.,()'\[\] -]`)

// computeFallbackReady depends on the previous condition, for hysteresis and to keep its message stable.
func computeFallbackReady(p *v1alpha1.LLMResiliencePolicy, state *observedState) conditionDetail {
	if state.revision == "" {
		return notRendered.withoutDetail()
	}
	if !slices.ContainsFunc(state.config.Chains, func(chain config.Chain) bool { return len(chain.Targets) > 1 }) {
		return noFallback.withoutDetail()
	}
	var previous metav1.Condition
	found := meta.FindStatusCondition(p.Status.Conditions, v1alpha1.ConditionFallbackReady)
	if found != nil && p.Status.Revision == state.revision && state.pods.counts.Injected > 0 {
		previous = *found
	}
	sum := status.SumFallbacks(state.pods.fallbacks)
	percent, wasBlocked := sum.ComputeBlockedPercent(), previous.Reason == callsCannotFallBack.name
	previousDetail := strings.TrimSuffix(strings.TrimPrefix(previous.Message, callsCannotFallBack.sentence+": "), ".")
	switch {
	case wasBlocked && (sum.CheckedCalls < minSampleSize || percent >= recoveredPercent && isDetailCurrent(previousDetail, sum)):
		return callsCannotFallBack.withDetail(previousDetail)
	case wasBlocked && percent >= recoveredPercent, isMostlyBlocked(sum):
		return callsCannotFallBack.withDetail(describeBlockedCalls(sum))
	case previous.Reason == callsCanFallBack.name, sum.CheckedCalls > 0 && percent < blockedPercent:
		return callsCanFallBack.withoutDetail()
	case len(state.pods.fallbacks) < int(state.pods.counts.Current):
		return tooFewCalls.withDetail("some pods run a sidecar that is too old to check calls; restart them")
	default:
		return tooFewCalls.withoutDetail()
	}
}

func isMostlyBlocked(sum status.Fallback) bool {
	if sum.CheckedCalls < largeSampleSize {
		return sum.BlockedCalls >= minSampleSize && sum.ComputeBlockedPercent() >= smallSampleBlockedPercent
	}
	return sum.ComputeBlockedPercent() >= blockedPercent
}

// listMainCauses lists the causes that block at least half as many calls as the first.
func listMainCauses(sum status.Fallback) (descriptions []string) {
	for _, cause := range sum.Causes {
		if cause.BlockedCalls > 0 && 2*cause.BlockedCalls >= sum.Causes[0].BlockedCalls {
			// conditionDetail.String collapses whitespace, and isDetailCurrent searches its result.
			descriptions = append(descriptions, strings.Join(strings.Fields(cause.Describe()), " "))
		}
	}
	return descriptions
}

func describeBlockedCalls(sum status.Fallback) string {
	causes := listMainCauses(sum)
	share := fmt.Sprintf("%d%% of those checked", (sum.ComputeBlockedPercent()+2)/5*5)
	return strings.Join(append([]string{share}, causes[:min(len(causes), maxCausesInMessage)]...), ". Target ")
}

// isDetailCurrent reports whether an earlier result of describeBlockedCalls has about the share of sum, and a main cause.
func isDetailCurrent(detail string, sum status.Fallback) bool {
	var percent int
	if _, err := fmt.Sscanf(detail, "%d%%", &percent); err != nil {
		return false
	}
	drift := sum.ComputeBlockedPercent() - percent
	return max(drift, -drift) <= maxPercentDrift &&
		slices.ContainsFunc(listMainCauses(sum), func(cause string) bool { return strings.Contains(detail, cause) })
}

// sanitizeFallback bounds the counts and the text of a sidecar's report. It returns nil for nil.
func sanitizeFallback(reported *status.Fallback) *status.Fallback {
	if reported == nil {
		return nil
	}
	clamp := func(count, limit int) int { return min(max(count, 0), limit) }
	sanitized := &status.Fallback{CheckedCalls: clamp(reported.CheckedCalls, maxReportedCalls)}
	sanitized.BlockedCalls = clamp(reported.BlockedCalls, sanitized.CheckedCalls)
	for _, cause := range reported.Causes[:min(len(reported.Causes), status.MaxFallbackCauses)] {
		if blockedCalls := clamp(cause.BlockedCalls, sanitized.BlockedCalls); blockedCalls > 0 {
			sanitized.Causes = append(sanitized.Causes, status.CauseCount{
				BlockedCalls: blockedCalls,
				Chain:        sanitizeField(cause.Chain), Provider: sanitizeField(cause.Provider), Model: sanitizeField(cause.Model),
				Kind: status.CauseKind(sanitizeField(string(cause.Kind))), Reason: sanitizePhrase(cause.Reason), Field: sanitizePhrase(cause.Field),
			})
		}
	}
	return sanitized
}

func sanitizePhrase(phrase string) string {
	return unsafePhraseText.ReplaceAllString(phrase[:min(len(phrase), maxPhraseBytes)], "?")
}

// roundFallback drops the precision that changes with each call, so that steady traffic triggers no reconciliation.
// The periodic one reads the exact counts.
func (o observation) roundFallback() observation {
	if exact := o.fallback; exact != nil {
		o.fallback = &status.Fallback{CheckedCalls: min(exact.CheckedCalls, largeSampleSize), BlockedCalls: exact.ComputeBlockedPercent() / 10}
	}
	return o
}
