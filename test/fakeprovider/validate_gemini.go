package fakeprovider

import (
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	geminiFields     = "model contents systemInstruction tools toolConfig generationConfig safetySettings cachedContent serviceTier store"
	geminiData       = "text inlineData fileData functionCall functionResponse executableCode codeExecutionResult toolCall toolResponse"
	geminiToolKinds  = "functionDeclarations googleSearch googleSearchRetrieval codeExecution urlContext fileSearch googleMaps computerUse mcpServers"
	generationFields = `stopSequences responseMimeType responseSchema responseJsonSchema responseModalities candidateCount maxOutputTokens
		temperature topP topK seed presencePenalty frequencyPenalty responseLogprobs logprobs speechConfig thinkingConfig imageConfig mediaResolution`
	// openAPIFields is the subset of JSON Schema that parameters and responseSchema take.
	openAPIFields = `type format title description nullable enum maxItems minItems properties required minProperties maxProperties
		minLength maxLength pattern example anyOf propertyOrdering default items minimum maximum`
)

var (
	geminiName     = regexp.MustCompile(`gemini-(\d+)(?:\.(\d))?`)
	geminiToolName = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}$`)
	capital        = regexp.MustCompile(`[A-Z]`)
)

func parseGeminiVersion(model string) float64 { return parseVersion(geminiName, model) }

// Google's APIs take each name in camelCase and in snake_case.
func toSnakeCase(name string) string { return strings.ToLower(capital.ReplaceAllString(name, "_$0")) }

func getMember(object gjson.Result, name string) gjson.Result {
	if value := object.Get(name); value.Exists() {
		return value
	}
	return object.Get(toSnakeCase(name))
}

func (v *validator) checkKnownGoogleFields(object gjson.Result, location, names string) {
	v.checkKnownFields(object, location, names+" "+toSnakeCase(names))
}

func (v *validator) checkGemini() {
	v.checkKnownGoogleFields(v.body, "", geminiFields)
	turns := getElements(v.body.Get("contents"))
	v.require(len(turns) > 0, "GenerateContentRequest.contents: contents is not specified")
	for i, turn := range turns {
		v.checkEnum(turn.Get("role"), formatIndex("contents", i)+".role", "user model")
		v.checkGeminiContent(turn, formatIndex("contents", i))
	}
	if system := getMember(v.body, "systemInstruction"); isPresent(system) {
		v.checkGeminiContent(system, "systemInstruction")
	}
	v.checkGeminiOrder(turns)
	v.checkGeminiTools()
	v.checkGeminiGeneration(getMember(v.body, "generationConfig"))
}

func (v *validator) checkGeminiContent(turn gjson.Result, location string) {
	v.checkKnownFields(turn, location, "role parts")
	parts := getElements(turn.Get("parts"))
	v.require(len(parts) > 0, "%s.parts: contents.parts must not be empty.", location)
	for i, part := range parts {
		location, kinds := formatIndex(location+".parts", i), 0
		v.checkKnownGoogleFields(part, location, geminiData+" thought thoughtSignature videoMetadata mediaResolution partMetadata")
		for kind := range strings.FieldsSeq(geminiData) {
			if isPresent(getMember(part, kind)) {
				kinds++
			}
		}
		v.require(kinds == 1, "%s.data: required oneof field 'data' must have one initialized field", location)
		if call := getMember(part, "functionCall"); isPresent(call) {
			v.checkKnownFields(call, location+".functionCall", "id name args")
			v.checkRequired(call, location+".functionCall", "name")
			v.require(call.Get("args").IsObject() || !isPresent(call.Get("args")), "Invalid value at '%s.functionCall.args': expected an object", location)
		}
		if result := getMember(part, "functionResponse"); isPresent(result) {
			v.checkKnownGoogleFields(result, location+".functionResponse", "id name response parts willContinue scheduling")
			v.require(result.Get("name").Str != "", "%s.functionResponse.name: Name cannot be empty.", location)
			v.require(result.Get("response").IsObject(), "Invalid value at '%s.functionResponse.response': expected an object", location)
			v.require(!isPresent(result.Get("parts")) || parseGeminiVersion(v.model) >= 3, "Multimodal function responses are not supported for this model.")
		}
	}
}

// checkGeminiOrder requires the results of each turn of calls in the next turn. After the last user message,
// Gemini 3 also requires the first call of each turn signed.
func (v *validator) checkGeminiOrder(turns []gjson.Result) {
	open, unsigned := 0, false
	for _, turn := range turns {
		calls, results := 0, 0
		for _, part := range getElements(turn.Get("parts")) {
			if isPresent(getMember(part, "functionCall")) {
				unsigned = unsigned || calls == 0 && getMember(part, "thoughtSignature").Str == ""
				calls++
			}
			if isPresent(getMember(part, "functionResponse")) {
				results++
			}
		}
		v.require(results == open, "Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.")
		if open = calls; turn.Get("role").Str != "model" && results == 0 {
			unsigned = false
		}
	}
	v.require(open == 0, "Please ensure that function response turn comes immediately after a function call turn.")
	v.require(!unsigned || parseGeminiVersion(v.model) < 3, "Function call is missing a thought_signature in functionCall parts.")
}

func (v *validator) checkGeminiTools() {
	for i, tool := range v.body.Get("tools").Array() {
		v.checkKnownGoogleFields(tool, formatIndex("tools", i), geminiToolKinds)
		for j, function := range getElements(getMember(tool, "functionDeclarations")) {
			location := formatIndex(formatIndex("tools", i)+".functionDeclarations", j)
			v.checkKnownGoogleFields(function, location, "name description parameters parametersJsonSchema response responseJsonSchema behavior")
			v.checkPattern(function.Get("name"), location+".name", geminiToolName)
			v.checkOpenAPISchema(function.Get("parameters"), location+".parameters")
		}
	}
	calling := getMember(getMember(v.body, "toolConfig"), "functionCallingConfig")
	v.checkKnownGoogleFields(calling, "toolConfig.functionCallingConfig", "mode allowedFunctionNames")
	v.checkEnum(calling.Get("mode"), "toolConfig.functionCallingConfig.mode", "AUTO ANY NONE VALIDATED")
	v.require(!isPresent(calling) || v.has("tools"), "Function calling config is set without function_declarations.")
}

func (v *validator) checkGeminiGeneration(config gjson.Result) {
	v.checkKnownGoogleFields(config, "generationConfig", generationFields)
	v.checkRange("generationConfig.temperature", 0, 2)
	v.require(len(getElements(getMember(config, "stopSequences"))) <= 5, "generationConfig.stopSequences: the number of stop sequences must not exceed 5.")
	v.checkOpenAPISchema(getMember(config, "responseSchema"), "generationConfig.responseSchema")
	schema := isPresent(getMember(config, "responseSchema")) || isPresent(getMember(config, "responseJsonSchema"))
	v.require(!schema || isPresent(getMember(config, "responseMimeType")), "A response schema needs a response mime type of 'application/json'.")

	thinking := getMember(config, "thinkingConfig")
	v.checkKnownGoogleFields(thinking, "generationConfig.thinkingConfig", "includeThoughts thinkingBudget thinkingLevel")
	if isPresent(getMember(thinking, "thinkingLevel")) {
		v.require(!isPresent(getMember(thinking, "thinkingBudget")), "You can only set only one of thinking budget and thinking level.")
		v.require(parseGeminiVersion(v.model) == 0 || parseGeminiVersion(v.model) >= 3, "Thinking level is not supported for this model.")
	}
}

func (v *validator) checkOpenAPISchema(schema gjson.Result, location string) {
	walkSchemas(schema, func(s gjson.Result) { v.checkKnownGoogleFields(s, location, openAPIFields) })
}
