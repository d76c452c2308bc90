package models

// Rules is a set of a model's or a server's restrictions.
type Rules uint32

// The rules. The table sets those that follow from a model's name, and a target's errors set any.
const (
	// NoSampling rejects all sampling parameters, and NoSamplingWithReasoning does while the model reasons.
	NoSampling Rules = 1 << iota
	NoSamplingWithReasoning
	// NoTopPWithTemperature accepts either but not both.
	NoTopPWithTemperature

	// NoReasoning rejects all reasoning parameters.
	NoReasoning
	// ReasonsByDefault reasons unless reasoning is disabled.
	ReasonsByDefault
	// NoBudget accepts reasoning only as an effort, and OnlyBudget only as a number of tokens.
	NoBudget
	OnlyBudget
	// ThinksBetweenTools accepts the thinking type between_tools.
	ThinksBetweenTools

	NoPrefill
	NoStops
	NoSchema
	NoSchemaWithTools

	// NoChat is served only on Responses.
	NoChat
	// NoToolsWithReasoning accepts tools on Chat only with the effort none.
	NoToolsWithReasoning
	// NoForcedTools rejects a tool choice that requires a call.
	NoForcedTools
	// FunctionsOnly rejects every other kind of client-side tool, NoNamespaces rejects namespaces and tool
	// search, and NoToolUpdates rejects tools and settings inside the history.
	FunctionsOnly
	NoNamespaces
	NoToolUpdates
	// NoHostedTools lacks the tools that the original provider runs.
	NoHostedTools

	// NoSystemMessages accepts system text only at the start, and NoSystemRole only as user text.
	NoSystemMessages
	NoSystemRole
	// AlternatingRoles requires an assistant message before each user message but the first.
	AlternatingRoles

	// NeedsReasoningContent requires that member in each assistant message.
	NeedsReasoningContent
	// NeedsShortIDs requires call ids of nine letters and digits.
	NeedsShortIDs
	// NeedsSignatures requires Gemini's thought signature on each call in Chat.
	NeedsSignatures
	// RejectsSignatures rejects those that the history has.
	RejectsSignatures
)

// Has reports whether r has any of rules.
func (r Rules) Has(rules Rules) bool { return r&rules != 0 }
