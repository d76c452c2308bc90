package models

import "strings"

// All rules that depend on model names are in this file. An outdated row costs one attempt, since a request is
// repaired when its target rejects it, and the repair is remembered.

// The two names of the output limit on Chat.
const (
	MaxTokens           = "max_tokens"
	MaxCompletionTokens = "max_completion_tokens"
)

const (
	lowToHigh  Efforts = 1<<EffortLow | 1<<EffortMedium | 1<<EffortHigh
	lowToXHigh         = lowToHigh | 1<<EffortXHigh
	lowToMax           = lowToXHigh | 1<<EffortMax
	orNone     Efforts = 1 << EffortNone
	orMinimal  Efforts = 1 << EffortMinimal
)

// The sources of the rows.
const (
	anthropicCatalog = "@ai-sdk/anthropic 4.0, src/anthropic-model-catalog.ts"
	anthropicDocs    = "platform.claude.com/docs, models overview"
	openAICatalog    = "@ai-sdk/openai 4.0, src/openai-model-catalog.ts; output limits: platform.openai.com/docs/models"
	openAIDocs       = "platform.openai.com/docs/models"
	geminiDocs       = "ai.google.dev/gemini-api/docs/thinking; levels: google.golang.org/genai 1.85, ThinkingLevel"
)

// Rules that several rows share.
const (
	claude4   = NoSystemMessages | NoSamplingWithReasoning | NoTopPWithTemperature
	claude47  = NoBudget | NoSampling | NoPrefill
	claude5   = claude47 | ReasonsByDefault
	gpt4      = NoReasoning | FunctionsOnly
	gpt5      = NoStops | NoNamespaces | NoToolUpdates
	gpt54     = NoStops | NoSamplingWithReasoning | NoToolsWithReasoning
	proModel  = NoChat | NoSampling | ReasonsByDefault
	fastMode  = "speed"
	gpt56Only = "prompt_cache_options reasoning.context reasoning.mode " +
		"input[].content[].prompt_cache_breakpoint messages[].content[].prompt_cache_breakpoint"
)

// table is searched in order, for a prefix of the name with its dots as dashes. The last row of each family
// covers future models. A $ matches the end of the name. A row's prefixes begin with the same letter.
var table = [...]struct {
	prefixes  string
	maxOutput int
	efforts   Efforts
	rules     Rules
	rejected  string
	source    string
}{
	{"claude-3-haiku claude-3-sonnet claude-3-opus", 4096, 0, NoReasoning | NoSchema | NoSystemMessages, fastMode, anthropicCatalog},
	{"claude-3-5", 8192, 0, NoReasoning | NoSchema | NoSystemMessages, fastMode, anthropicDocs},
	{"claude-opus-4$ claude-opus-4-0 claude-opus-4-1 claude-opus-4-2025", 32000, 0, claude4 | OnlyBudget | NoSchema, fastMode, anthropicCatalog},
	{"claude-3-7 claude-sonnet-4$ claude-sonnet-4-0 claude-sonnet-4-2025", 64000, 0, claude4 | OnlyBudget | NoSchema, fastMode, anthropicCatalog},
	{"claude-haiku-4-5 claude-sonnet-4-5", 64000, 0, claude4 | OnlyBudget, fastMode, anthropicCatalog},
	{"claude-opus-4-5", 64000, lowToHigh | orNone, claude4 | OnlyBudget, fastMode, anthropicCatalog},
	{"claude-sonnet-4-6", 128000, lowToHigh | orNone | 1<<EffortMax, claude4 | NoPrefill, fastMode, anthropicCatalog},
	{"claude-opus-4-6", 128000, lowToHigh | orNone | 1<<EffortMax, claude4 | NoPrefill, "", anthropicCatalog},
	{"claude-opus-4-7", 128000, lowToMax | orNone, claude47 | NoSystemMessages, fastMode, anthropicCatalog},
	{"claude-opus-4-8", 128000, lowToMax | orNone, claude47, "", anthropicCatalog},
	{"claude-opus-5$ claude-opus-5-20", 128000, lowToMax | orNone, claude5, "", anthropicCatalog},
	{"claude-sonnet-5$ claude-sonnet-5-20 claude-haiku-5-5", 128000, lowToMax | orNone, claude5, fastMode, anthropicCatalog},
	{"claude-fable-5$ claude-fable-5-20", 128000, lowToMax, claude5, fastMode, anthropicCatalog},
	{"claude-sonnet-5-5", 128000, lowToMax, claude5 | NoForcedTools | ThinksBetweenTools, fastMode, anthropicCatalog},
	{"claude-fable-5-1 claude-sonnet- claude-haiku-", 128000, lowToMax, claude5 | NoForcedTools, fastMode, anthropicCatalog},
	{"claude-opus- claude-fable claude-mythos", 128000, lowToMax, claude5 | NoForcedTools, "", anthropicCatalog},

	{"gpt-3-5 gpt-4-turbo gpt-4-0 gpt-4-1106", 4096, 0, gpt4 | NoSchema, gpt56Only, openAICatalog},
	{"gpt-4o", 16384, 0, gpt4, gpt56Only, openAICatalog},
	{"chatgpt-4o", 16384, 0, gpt4, gpt56Only, openAIDocs},
	{"gpt-4-1", 32768, 0, gpt4, gpt56Only, openAICatalog},
	{"gpt-oss", 0, lowToHigh, ReasonsByDefault, "", openAIDocs},
	{"o1-pro o3-pro", 100000, lowToHigh, proModel | NoStops | FunctionsOnly, gpt56Only, openAIDocs},
	{"o1 o3 o4", 100000, lowToHigh, ReasonsByDefault | NoSampling | NoStops | FunctionsOnly, gpt56Only, openAICatalog},
	{"gpt-5-chat gpt-5-1-chat gpt-5-2-chat gpt-5-3-chat", 16384, 0, gpt5 | NoReasoning | NoSampling, gpt56Only, openAICatalog},
	{"gpt-5-pro", 128000, 1 << EffortHigh, gpt5 | proModel, gpt56Only, openAICatalog},
	{"gpt-5-2-pro gpt-5-4-pro gpt-5-5-pro", 128000, lowToXHigh &^ (1 << EffortLow), gpt5 | proModel, gpt56Only, openAICatalog},
	{"gpt-5-codex gpt-5-1-codex", 128000, lowToHigh, gpt5 | proModel, gpt56Only, openAICatalog},
	{"gpt-5-2-codex gpt-5-3-codex", 128000, lowToXHigh, gpt5 | proModel, gpt56Only, openAICatalog},
	{"gpt-5-1", 128000, lowToHigh | orNone, gpt5 | NoSamplingWithReasoning, gpt56Only, openAICatalog},
	{"gpt-5$ gpt-5-2025 gpt-5-mini gpt-5-nano", 128000, lowToHigh | orMinimal, gpt5 | ReasonsByDefault | NoSampling, gpt56Only, openAICatalog},
	{"gpt-5-2 gpt-5-3", 128000, lowToXHigh | orNone, gpt5 | NoSamplingWithReasoning, gpt56Only, openAICatalog},
	{"gpt-5-4", 128000, lowToXHigh | orNone, gpt54 | NoToolUpdates, gpt56Only, openAICatalog},
	{"gpt-5-5", 128000, lowToXHigh | orNone, gpt54 | NoToolUpdates | ReasonsByDefault, gpt56Only, openAICatalog},
	{"gpt-5-", 128000, lowToMax | orNone, gpt54 | ReasonsByDefault, "", openAICatalog},
	{"gpt-6-sol gpt-6-luna gpt-6-1-terra", 128000, lowToMax | orNone, gpt54 | ReasonsByDefault, "prompt_cache_retention", openAICatalog},
	{"gpt-6 gpt-7", 128000, lowToMax, gpt54 | ReasonsByDefault, "prompt_cache_retention", openAICatalog},

	{"gemini-1 gemini-2-0", 8192, 0, NoReasoning | NoSchemaWithTools, "", geminiDocs},
	{"gemini-2-5-pro", 65536, lowToHigh | orMinimal, OnlyBudget | NoSchemaWithTools, "", geminiDocs},
	{"gemini-2-5", 65536, lowToHigh | orMinimal | orNone, OnlyBudget | NoSchemaWithTools, "", geminiDocs},
	{"gemini-3-pro", 65536, 1<<EffortLow | 1<<EffortHigh, 0, "", geminiDocs},
	{"gemini-3-flash gemini-3-1-flash gemini-3-5-flash", 65536, lowToHigh | orMinimal, 0, "", geminiDocs},
	{"gemini-4", 65536, lowToXHigh, 0, "", geminiDocs},
	{"gemini-", 65536, lowToHigh, 0, "", geminiDocs},
}

// GetCapabilities returns what a model is known to reject. A router's prefix, as in openai/gpt-5, is ignored.
func GetCapabilities(model string) Capabilities {
	name := model[strings.LastIndexByte(model, '/')+1:]
	name = strings.ReplaceAll(strings.ToLower(name), ".", "-") + "$"
	for i := range table {
		row := &table[i]
		if row.prefixes[0] != name[0] {
			continue
		}
		for prefix := range strings.SplitSeq(row.prefixes, " ") {
			if strings.HasPrefix(name, prefix) {
				capabilities := Capabilities{MaxOutput: row.maxOutput, Efforts: row.efforts, Rules: row.rules, Rejected: row.rejected}
				if row.rules.Has(NoStops) { // The same models introduced both rules.
					capabilities.LimitName = MaxCompletionTokens
				}
				return capabilities
			}
		}
	}
	return Capabilities{}
}
