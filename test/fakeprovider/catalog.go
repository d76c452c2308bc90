package fakeprovider

import (
	"regexp"
	"slices"
	"strings"
)

// The tables in this file restate the model catalogs of @ai-sdk/anthropic and @ai-sdk/openai 4.0
// (src/*-model-catalog.ts), and each field names its column. A model with no row passes their rules.

// claudeModel is a row of Anthropic's catalog.
type claudeModel struct {
	name string
	// efforts is reasoningEfforts.
	efforts string
	// disabledEfforts is thinking.canBeDisabled, as the efforts at which thinking may be disabled.
	disabledEfforts string
	// forcedToolUse, speed and betweenTools (of thinking.modes) have the catalog's names.
	forcedToolUse, speed, betweenTools bool
}

const (
	upToHigh    = "low medium high"
	upToMax     = "low medium high xhigh max"
	exceptXHigh = "low medium high max"
)

// claudeModels is searched in order for a name that the model contains, as the catalog's families are.
var claudeModels = []claudeModel{
	{name: "claude-opus-5-6", efforts: upToMax, speed: true},
	{name: "claude-opus-5-5", efforts: upToMax, speed: true},
	{name: "claude-opus-5", efforts: upToMax, disabledEfforts: upToHigh, forcedToolUse: true, speed: true},
	{name: "claude-sonnet-5-6", efforts: upToMax},
	{name: "claude-sonnet-5-5", efforts: upToMax, betweenTools: true},
	{name: "claude-sonnet-5", efforts: upToMax, disabledEfforts: upToMax, forcedToolUse: true},
	{name: "claude-haiku-5-5", efforts: upToMax, disabledEfforts: upToHigh, forcedToolUse: true},
	{name: "claude-fable-5-2", efforts: upToMax, speed: true},
	{name: "claude-fable-5-1", efforts: upToMax},
	{name: "claude-fable-5", efforts: upToMax, forcedToolUse: true},
	{name: "claude-opus-4-8", efforts: upToMax, disabledEfforts: upToMax, forcedToolUse: true, speed: true},
	{name: "claude-opus-4-7", efforts: upToMax, disabledEfforts: upToMax, forcedToolUse: true},
	{name: "claude-opus-4-6", efforts: exceptXHigh, disabledEfforts: upToMax, forcedToolUse: true, speed: true},
	{name: "claude-sonnet-4-6", efforts: exceptXHigh, disabledEfforts: upToMax, forcedToolUse: true},
	{name: "claude-opus-4-5", efforts: upToHigh, disabledEfforts: upToMax, forcedToolUse: true},
	{name: "claude-sonnet-4-5", disabledEfforts: upToMax, forcedToolUse: true},
	{name: "claude-haiku-4-5", disabledEfforts: upToMax, forcedToolUse: true},
}

func findClaudeModel(model string) (claudeModel, bool) {
	index := slices.IndexFunc(claudeModels, func(row claudeModel) bool { return strings.Contains(model, row.name) })
	if index < 0 {
		return claudeModel{}, false
	}
	return claudeModels[index], true
}

// gptEfforts is reasoningEfforts of OpenAI's catalog. Chat Completions accepts all but "max".
var gptEfforts = map[string]string{
	"low medium high xhigh max":      "gpt-6.3-astra gpt-6.2-astra gpt-6.2-sol gpt-6-astra gpt-6.1-sol",
	"none low medium high xhigh max": "gpt-6.1-terra gpt-6-luna gpt-6-sol gpt-5.6 gpt-5.6-luna gpt-5.6-sol gpt-5.6-terra",
	"none low medium high xhigh":     "gpt-5.5 gpt-5.4 gpt-5.4-mini gpt-5.4-nano gpt-5.2",
	"none low medium high":           "gpt-5.1",
	"minimal low medium high":        "gpt-5 gpt-5-mini gpt-5-nano",
	"medium high xhigh":              "gpt-5.4-pro gpt-5.2-pro",
	"high":                           "gpt-5-pro",
	"low medium high":                "o1 o3 o3-mini o4-mini",
}

var (
	snapshotDate = regexp.MustCompile(`-\d{4}-\d\d-\d\d$`)
	// responsesOnly matches the rows whose endpoints lack "chat".
	responsesOnly = regexp.MustCompile(`^gpt-5[.\d]*-(pro|codex)`)
)

func findGPTEfforts(model string) (efforts string, found bool) {
	for efforts, models := range gptEfforts {
		if containsWord(models, snapshotDate.ReplaceAllString(model, "")) {
			return efforts, true
		}
	}
	return "", false
}

func containsWord(words, word string) bool { return slices.Contains(strings.Fields(words), word) }
