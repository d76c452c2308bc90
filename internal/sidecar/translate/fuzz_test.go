package translate_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/translate"
	fake "github.com/llm-resilience/operator/test/fakeprovider"
)

// listSeeds returns small requests that between them use most of what an API has.
func listSeeds(tb testing.TB, api protocol.API) []string {
	everything := `{"max_tokens":4000,"temperature":1,"stop_sequences":["a"],"system":"S","thinking":{"type":"adaptive"},` + messagesTool +
		`,"tool_choice":{"type":"auto"},"output_config":{"format":{"type":"json_schema","schema":` + strings.Replace(closedSchema, `,"minimum":1`, "", 1) + `}},"messages":[` +
		`{"role":"user","content":[{"type":"document","source":{"type":"base64","media_type":"application/pdf","data":"JVBERi0x"}}]},` +
		`{"role":"assistant","content":[{"type":"text","text":"So"},{"type":"tool_use","id":"a","name":"f","input":{"n":1}}]},{"role":"user","content":` +
		`[{"type":"tool_result","tool_use_id":"a","content":[{"type":"image","source":{"type":"url","url":"https://example.com/a.png"}}]}]}]}`
	translation, err := prepareIn(api, testModels[api][0], newRequest(messages, everything))
	return []string{requireValid(tb, testModels[api][0], translation, err), map[protocol.API]string{
		chat:      formatMinimalRequest(chat, `"max_tokens":9,"max_completion_tokens":200000,"tool_choice":{"type":"function","function":{"name":"f"}},`+chatTool),
		responses: `{"include":["reasoning.encrypted_content"],"input":[{"type":"reasoning"},{"id":"msg_1","role":"user","content":"Hi"}]}`,
		messages:  signedHistory,
		gemini: formatMinimalRequest(gemini, `"generation_config":{"responseMimeType":"application/json","responseSchema":`+
			`{"type":"INTEGER","enum":["1"],"nullable":true,"example":1,"anyOf":[{"ref":"#/defs/a","maxItems":"1"}]}}`),
	}[api], agentSeeds[api]}
}

// agentSeeds have the client-side tools and mid-conversation changes of coding agents.
var agentSeeds = map[protocol.API]string{
	chat: `{"user":"u","tool_choice":"required","tools":[{"type":"custom","custom":{"name":"f"}}],"messages":[{"role":"assistant","tool_calls":` +
		`[{"id":"a","type":"custom","custom":{"name":"f","input":"x"}}]},{"role":"tool","tool_call_id":"a","content":"y"},{"role":"system","content":"S"}]}`,
	responses: `{"input":[{"type":"additional_tools","tools":[{"type":"namespace","name":"n","tools":[{"type":"custom","name":"f",` +
		`"format":{"syntax":"lark","definition":"d"}}]},{"type":"shell"}]},{"type":"shell_call","call_id":"a","action":{}},` +
		`{"type":"shell_call_output","call_id":"a","output":[]},{"type":"configuration_update","tools":{"remove":[{"type":"shell"}]}}]}`,
	messages: `{"speed":"fast","tool_choice":{"name":"bash","type":"tool"},"output_config":{"effort":"max"},"tools":[{"type":"bash_20250124","name":"bash"}],` +
		`"messages":[{"role":"user","content":"A"},{"clear_at":"never","role":"system","content":"S","output_config":{"effort":"low"}},{"role":"system","content":""}]}`,
	gemini: formatMinimalRequest(gemini, `"tools":[{"functionDeclarations":[{"name":"f","parametersJsonSchema":{"type":"OBJECT"}}]}]`),
}

// repairableErrors between them match most repair rules.
var repairableErrors = []string{
	"unsupported max_tokens: at most 5, temperature, thinking, 'user', 'speed', tool_choice",
	"reasoning_content is missing; length of 9; thought_signature; System message must be first; roles must alternate; maximum context length, max_tokens",
}

// checkPrepare expects a request rejected with a reason, or sent as JSON. One that is not JSON may be patched.
func checkPrepare(t *testing.T, r translate.Request, to protocol.API, model string) {
	translate.ReadTraits(r)
	if response, err := translate.FormatStaticResponse(r, `{"n":1}`); err == nil && !json.Valid(response) {
		t.Errorf("the static response to %s is %s", r.Body, response)
	}
	translation, err := prepareIn(to, model, r)
	if err != nil {
		if getSkipReason(err) == "" {
			t.Error(err)
		}
		return
	}
	repair := func(message string) bool { return translation.Repair("", message) }
	for repairCount := 0; repairCount == 0 || repairCount < 20 && slices.ContainsFunc(repairableErrors, repair); repairCount++ {
		if (translation.IsTranslated() || json.Valid(r.Body)) && !json.Valid([]byte(joinBody(translation))) {
			t.Fatalf("%s\nis sent as %s", r.Body, joinBody(translation))
		}
	}
}

func FuzzPrepare(f *testing.F) {
	for i, api := range apis {
		for _, seed := range listSeeds(f, api) {
			f.Add([]byte(seed), uint8(i), uint8(i), uint8(2))
			f.Add([]byte(seed), uint8(i), uint8(i+1), uint8(0))
		}
	}
	f.Fuzz(func(t *testing.T, body []byte, from, to, model uint8) {
		api := apis[to%4]
		checkPrepare(t, translate.Request{API: apis[from%4], Body: body}, api, testModels[api][int(model)%len(testModels[api])])
	})
}

// A fuzzer seldom keeps JSON valid, so this gives each value of a request each wrong type in turn.
func TestPrepare_HandlesMalformedRequests(t *testing.T) {
	for _, from := range apis {
		for _, seed := range listSeeds(t, from) {
			visitValues(gjson.Parse(seed), func(value gjson.Result) {
				for i, wrong := range []string{`null`, `""`, `"$\""`, `-1e99`, `true`, `[]`, `[null]`, `{}`, `{"":[]}`} {
					r := newRequest(from, seed[:value.Index]+wrong+seed[value.Index+len(value.Raw):])
					for _, to := range apis {
						checkPrepare(t, r, to, testModels[to][i%len(testModels[to])])
					}
				}
			})
		}
	}
}

func visitValues(value gjson.Result, visit func(gjson.Result)) {
	if visit(value); value.Type == gjson.JSON {
		for _, child := range value.ForEach {
			visitValues(child, visit)
		}
	}
}

// Any response is rejected, or handed on as JSON.
func FuzzResponse(f *testing.F) {
	step := fake.Step{Thinking: "Hm", Text: "So", ToolCalls: []fake.ToolCall{{Name: "f", Arguments: `{"a":"b"}`}}}
	for i, target := range apis {
		translation := prepareBetween(f, apis[(i+1)%4], target, false)
		f.Add(fetchResponse(translation, false, step), uint8(i+1), uint8(i))
		f.Add(fetchResponse(prepareBetween(f, apis[(i+1)%4], target, true), true, step), uint8(i+2), uint8(i))
	}
	f.Fuzz(func(t *testing.T, response string, caller, target uint8) {
		if caller%4 == target%4 {
			return
		}
		translation := prepareBetween(t, apis[caller%4], apis[target%4], true)
		if whole, err := translation.TranslateBody([]byte(response)); err == nil && !json.Valid(whole) {
			t.Errorf("the response is %s", whole)
		}
		var upstream []string
		for _, event := range splitEvents(response) {
			if json.Valid([]byte(event)) {
				upstream = append(upstream, event)
			}
		}
		stream, _ := translateStream(translation, upstream)
		for _, event := range splitEvents(stream) {
			if !json.Valid([]byte(event)) {
				t.Errorf("an event is %s", event)
			}
		}
	})
}
