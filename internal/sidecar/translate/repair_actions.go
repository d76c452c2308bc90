package translate

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/models"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
)

func markForeign(t *ir.TargetModel, _ rejection) { t.Foreign = true }

func requireSignatures(t *ir.TargetModel, r rejection) {
	if r.translation.API == protocol.Chat {
		t.Rules |= models.NeedsSignatures
	}
}

func removeParameters(t *ir.TargetModel, r rejection) {
	paths, _ := codecs[r.translation.API].ListOptionalParameters()
	removeNamed(t, r, paths)
}

func removeHistoryMembers(t *ir.TargetModel, r rejection) {
	if _, paths := codecs[r.translation.API].ListOptionalParameters(); r.containsAny(invalid...) {
		removeNamed(t, r, paths)
	}
}

func removeNamed(t *ir.TargetModel, r rejection, paths []string) {
	for _, path := range paths {
		if r.namesMember(path[strings.LastIndexByte(path, '.')+1:]) {
			t.Removed = addWord(t.Removed, path)
		}
	}
}

// addWord adds a word to a list that is separated by spaces.
func addWord(list, word string) string {
	if slices.Contains(strings.Fields(list), word) {
		return list
	}
	return list + " " + word
}

func dropHostedTools(t *ir.TargetModel, r rejection) {
	if r.translation.destination.MayDropHostedTools {
		t.Rules |= models.NoHostedTools
	}
}

// restrictEfforts reads the efforts that an error lists as supported. A model that rejects none accepts the basic ones.
func restrictEfforts(t *ir.TargetModel, r rejection) {
	var efforts models.Efforts
	if _, list, found := strings.Cut(r.text, "supported values"); found {
		for _, word := range splitWords(list) {
			if effort := models.ParseEffort(word); effort != 0 {
				efforts |= 1 << effort
			}
		}
	}
	if efforts == 0 && t.Has(models.NoToolsWithReasoning) && (r.containsAny(toolsOnChat...) || r.containsWord("none")) {
		efforts = cmp.Or(t.Efforts&^(1<<models.EffortNone), models.BasicEfforts)
	}
	t.Efforts = cmp.Or(efforts, t.Efforts)
}

func requireReasoning(t *ir.TargetModel, _ rejection) {
	t.Efforts = cmp.Or(t.Efforts&^(1<<models.EffortNone), models.BasicEfforts)
}

func requireBudget(t *ir.TargetModel, _ rejection) {
	if !t.Has(models.NoBudget) {
		t.Rules |= models.OnlyBudget
	}
}

func renameLimit(t *ir.TargetModel, r rejection) {
	// The first name is the rejected one; a second is the suggested replacement.
	older, newer := strings.Index(r.text, models.MaxTokens), strings.Index(r.text, models.MaxCompletionTokens)
	if t.LimitName = models.MaxTokens; older >= 0 && (newer < 0 || older < newer) {
		t.LimitName = models.MaxCompletionTokens
	}
}

// lowerLimit parses the model's output limit from an error that states it.
func lowerLimit(t *ir.TargetModel, r rejection) {
	if r.containsAny("context") {
		return // Its numbers are those of the context window.
	}
	limit, rest := r.parseNumberAfter("at most ", "less than or equal to ", "<= ", " > ", "(inclusive) to ", "[1, ", "maximum of ", "maximum is ")
	if strings.HasPrefix(rest, " (exclusive)") {
		limit--
	}
	if limit > 0 {
		t.MaxOutput = min(limit, cmp.Or(t.MaxOutput, limit))
	}
}

func setContextLength(t *ir.TargetModel, r rejection) {
	if length, _ := r.parseNumberAfter("max_total_tokens=", "max_model_len=", "max_model_len ("); r.translation.API != protocol.Messages {
		t.ContextLength = cmp.Or(length, t.ContextLength)
	}
}

// omitLimit lets the server generate up to the end of its context window, which is below the caller's limit.
func omitLimit(t *ir.TargetModel, r rejection) {
	if r.translation.API != protocol.Messages {
		t.ContextLength = 1
	}
}

// fitLimit reads "context limit: 190000 + 32000 > 200000", for Messages, which requires a limit.
func fitLimit(t *ir.TargetModel, r rejection) {
	input, _ := r.parseNumberAfter("context limit: ")
	if window, _ := r.parseNumberAfter(" > "); input > 0 && window > input {
		t.MaxOutput = window - input
	}
}

var betaName = regexp.MustCompile(`[a-z][a-z0-9-]*-20\d\d-?\d\d-?\d\d`)

// maxRejectedBetas bounds the list, in bytes, since the target chooses its words.
const maxRejectedBetas = 1024

func rejectBetas(t *ir.TargetModel, r rejection) {
	names := betaName.FindAllString(r.text, -1)
	if r.containsAny("long context beta") {
		names = append(names, "context-1m")
	}
	for _, name := range names {
		if r.translation.API == protocol.Messages && len(t.RejectedBetas) < maxRejectedBetas {
			t.RejectedBetas = addWord(t.RejectedBetas, name)
		}
	}
}

func removeSampling(t *ir.TargetModel, r rejection) {
	if r.containsWord("temperature", "top_p", "top_k", "topp", "topk", "frequency_penalty", "presence_penalty", "penalty", "seed") {
		t.Rules |= models.NoSampling
	}
}

func removeReasoning(t *ir.TargetModel, r rejection) {
	if r.containsWord("reasoning", "reasoning_effort", "effort", "thinking", "thinking_budget", "thinkingconfig") && !r.containsAny(toolsOnChat...) {
		t.Rules = t.Rules&^models.NoToolsWithReasoning | models.NoReasoning
	}
}

// removeStopSequences has the stop sequences of a translated call applied to its response.
func removeStopSequences(t *ir.TargetModel, r rejection) {
	if r.param == "stop" || r.containsAny("'stop'", "stop_sequences") {
		t.Rules |= models.NoStops
	}
}
