package gemini

import (
	"cmp"
	"strings"

	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/models"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// Codec translates generateContent to and from the intermediate form.
type Codec struct{}

var samplingNames = ir.SamplingNames{
	Temperature: "temperature", TopP: "topP", TopK: "topK", Seed: "seed",
	FrequencyPenalty: "frequencyPenalty", PresencePenalty: "presencePenalty",
}

// droppedFields are the optional parameters that translation drops.
var droppedFields = []string{"safetySettings", "labels", "serviceTier", "store", "cacheControl"}

// ListOptionalParameters returns the paths that a repair may remove from a request, and from a history's responses.
func (Codec) ListOptionalParameters() (request, history []string) {
	// Without safetySettings or store, the same vendor would apply other defaults than the app chose.
	return []string{
		"labels", "serviceTier", "cacheControl", "generationConfig.mediaResolution", "generationConfig.enableEnhancedCivicAnswers",
		"generationConfig.thinkingConfig.includeThoughts",
	}, nil
}

// ReadSettings reads the generation parameters.
func (Codec) ReadSettings(r *ir.Request, top rawjson.Object) {
	r.Fields = ir.FieldNames{
		History: "contents", Tools: "tools", ToolChoice: "toolConfig", Format: "generationConfig.responseJsonSchema", Stop: "generationConfig.stopSequences",
	}
	config := toCamelCase(r.ReadObject(r.Enter(toCamelCase(top), "generationConfig")))
	r.MaxTokens = r.ReadLimit(config.Get("maxOutputTokens"))
	r.Sampling = samplingNames.Read(&r.Validator, config)
	r.StopSequences = r.ReadTexts(config.Get("stopSequences"))
	r.Effort = readEffort(toCamelCase(r.ReadObject(config.Get("thinkingConfig"))))

	r.Field = r.Fields.Format
	schema := lowerCaseTypes(&r.Validator, config.Get("responseJsonSchema"))
	if schema == "" {
		schema = convertSchema(&r.Validator, config.Get("responseSchema"))
	}
	mediaType := config.Get("responseMimeType").Unescape()
	if mediaType == "application/json" {
		r.Format = ir.Format{JSON: true, Schema: schema, Strict: true}
	} else {
		r.Require((mediaType == "" || mediaType == "text/plain") && schema == "", ir.UnknownFormat)
	}
	r.Require(!config.Get("responseFormat").IsNonEmpty(), ir.UnknownFormat)

	calling := toCamelCase(r.ReadObject(toCamelCase(r.ReadObject(r.Enter(top, "toolConfig"))).Get("functionCallingConfig")))
	r.ToolChoice.AllowedNames = r.ReadTexts(calling.Get("allowedFunctionNames"))
	switch readKeyword(calling.Get("mode")) {
	case "", "MODE_UNSPECIFIED":
	case "AUTO", "VALIDATED":
		r.ToolChoice.Mode = ir.ChoiceAuto
	case "ANY":
		r.ToolChoice.Mode = ir.ChoiceRequired
	case "NONE":
		r.ToolChoice.Mode = ir.ChoiceNone
	default:
		r.Reject(ir.UnknownChoice)
	}
}

func readEffort(thinking rawjson.Object) models.Effort {
	// A negative budget selects the model's default.
	if budget := thinking.Get("thinkingBudget"); budget != "" && budget.Int() >= 0 {
		return models.ConvertBudget(budget.Int())
	}
	return models.ParseEffort(strings.ToLower(thinking.Get("thinkingLevel").Unescape()))
}

// ReadRequest reads the rest of a request.
func (Codec) ReadRequest(r *ir.Request, top rawjson.Object) {
	r.Prefill = true
	r.RejectPresent(toCamelCase(top), ir.StoredState, "continuationToken")
	r.RejectPresent(top, ir.ProviderParameter, "modelArmorConfig", "generationOutputConfig")
	r.CheckKnownFields(toCamelCase(top), "", ir.UnknownField,
		append([]string{"contents", "systemInstruction", "tools", "toolConfig", "generationConfig", "model"}, droppedFields...)...)
	checkConfig(r, toCamelCase(r.Enter(top, "generationConfig").Object()))
	for tool := range r.Enter(top, "tools").OneOrMany() {
		for _, member := range toCamelCase(r.ReadObject(tool)) {
			if member.Name == "functionDeclarations" && member.Value != "null" {
				for value := range member.Value.OneOrMany() {
					readFunction(r, toCamelCase(r.ReadObject(value)))
				}
			} else if member.Value != "null" {
				r.DropHostedTool(member.Name, "tools[]."+ir.SanitizeName(member.Name))
			}
		}
	}
	r.BeginMessage(ir.System)
	readParts(r, ir.System, r.ReadObject(r.Enter(top, "systemInstruction")).Get("parts"))
	for value := range r.Enter(top, "contents").OneOrMany() {
		content := r.ReadObject(value)
		role := ir.Assistant
		if name := strings.ToLower(content.Get("role").Unescape()); name != "model" {
			r.Require(name == "" || name == "user" || name == "function" || name == "tool", "an unknown role")
			role = ir.User
		}
		r.CheckKnownFields(content, "contents[].", ir.UnknownContent, "role", "parts")
		// The SDKs keep each chunk of a streamed response as a content of its own.
		r.ResumeMessage(role)
		readParts(r, role, content.Get("parts"))
	}
}

func checkConfig(r *ir.Request, config rawjson.Object) {
	enter := func(name string) rawjson.Value {
		r.Field = "generationConfig." + name
		return config.Get(name)
	}
	r.Require(enter("candidateCount").Int() <= 1, ir.MultipleCandidates)
	r.Require(!enter("responseLogprobs").IsTrue() && enter("logprobs").Int() == 0, ir.Logprobs)
	for _, name := range [...]string{
		"speechConfig", "imageConfig", "audioTranscriptionConfig", "audioTimestamp", "enableAffectiveDialog", "translationConfig",
		"routingConfig", "modelSelectionConfig",
	} {
		r.Require(!enter(name).IsNonEmpty(), ir.ProviderParameter)
	}
	for modality := range enter("responseModalities").OneOrMany() {
		r.Require(readKeyword(modality) == "TEXT", ir.MediaOutput)
	}
	r.CheckKnownFields(config, "generationConfig.", ir.UnknownField, "enableEnhancedCivicAnswers", "logprobs", "maxOutputTokens", "stopSequences", "thinkingConfig", "candidateCount",
		"temperature", "topP", "topK", "seed", "frequencyPenalty", "presencePenalty",
		"responseMimeType", "responseSchema", "responseJsonSchema", "responseModalities", "mediaResolution")
}

func readFunction(r *ir.Request, function rawjson.Object) {
	r.CheckKnownFields(function, "tools[].functionDeclarations[].", ir.UnknownTool, "name", "description", "parameters", "parametersJsonSchema", "response", "responseJsonSchema")
	schema := cmp.Or(lowerCaseTypes(&r.Validator, function.Get("parametersJsonSchema")), convertSchema(&r.Validator, function.Get("parameters")))
	r.AddTool(ir.ToolForm{Name: function.Get("name").Text()}, function.Get("description"), schema, false)
}

func readParts(r *ir.Request, role ir.Role, parts rawjson.Value) {
	for value := range parts.OneOrMany() {
		part := toCamelCase(r.ReadObject(value))
		if part.Get("thought").IsTrue() {
			continue
		}
		if hosted := findHostedPart(part); hosted != "" {
			r.DropHostedTool(hosted, "contents[].parts[]")
			continue
		}
		r.CheckKnownFields(part, "contents[].parts[].", ir.UnknownContent, "text", "inlineData", "fileData", "functionCall", "functionResponse",
			"thoughtSignature", "mediaResolution", "partMetadata")
		r.AddParts(ir.TextPart(r.ReadText(part.Get("text"))), readMedia(r, part))
		if call := r.ReadObject(part.Get("functionCall")); len(call) > 0 {
			r.Require(role == ir.Assistant, ir.Malformed)
			r.CheckKnownFields(call, "contents[].parts[].functionCall.", ir.UnknownContent, "id", "name", "args")
			r.AddToolCall(r.ReadText(call.Get("id")), r.ReadText(call.Get("name")), ir.Arguments{Object: call.Get("args")})
		}
		if response := r.ReadObject(part.Get("functionResponse")); len(response) > 0 {
			r.CheckKnownFields(response, "contents[].parts[].functionResponse.", ir.UnknownContent, "id", "name", "response", "parts")
			r.AddToolResult(r.ReadText(response.Get("id")), r.ReadText(response.Get("name")), readResult(r, response))
		}
	}
}

// readResult unwraps a response whose only member is text under one of the conventional names.
func readResult(r *ir.Request, response rawjson.Object) (result ir.ToolResult) {
	payload := response.Get("response")
	members := r.ReadObject(payload)
	var text rawjson.Text
	if len(members) == 1 && members[0].Value.IsString() && members.HasAny("output", "result", "error") {
		text, result.Failed = members[0].Value.Text(), members.HasAny("error")
	} else {
		text = ir.Arguments{Object: payload}.AsText()
	}
	result.Parts = []ir.Part{ir.TextPart(text)}
	for value := range response.Get("parts").OneOrMany() {
		part := toCamelCase(r.ReadObject(value))
		r.CheckKnownFields(part, "contents[].parts[].functionResponse.parts[].", ir.UnknownContent, "inlineData", "fileData")
		result.Parts = append(result.Parts, readMedia(r, part))
	}
	return result
}

// readMedia returns a part's media, or an empty part.
func readMedia(r *ir.Request, part rawjson.Object) ir.Part {
	if blob := part.Get("inlineData"); blob != "" {
		r.Require(part.Get("fileData") == "", ir.Malformed)
		inline := toCamelCase(r.ReadObject(blob))
		return r.ReadInlineMedia(r.ReadText(inline.Get("mimeType")), toStandardBase64(r.ReadText(inline.Get("data"))))
	}
	if link := part.Get("fileData"); link != "" {
		file := toCamelCase(r.ReadObject(link))
		uri := r.ReadText(file.Get("fileUri"))
		r.Require(!isUploadedFile(uri), ir.StoredFile)
		kind, known := ir.ParseKind(cmp.Or(r.ReadText(file.Get("mimeType")), guessMediaType(uri)))
		r.Require(known, ir.UnknownMedia)
		return r.ReadMediaURL(kind, uri)
	}
	return ir.Part{}
}

// toStandardBase64 converts the URL-safe or unpadded base64 that only this API accepts.
func toStandardBase64(data rawjson.Text) rawjson.Text {
	if s := string(data); strings.Contains(s, `\`) || len(s)%4 == 0 && !strings.Contains(s, "-") && !strings.Contains(s, "_") {
		return data
	}
	standard := strings.NewReplacer("-", "+", "_", "/").Replace(string(data))
	return rawjson.Text(standard + "==="[:-len(data)&3])
}
