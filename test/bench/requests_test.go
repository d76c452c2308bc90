package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/llm-resilience/operator/internal/provider"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/protocol/registry"
	"github.com/llm-resilience/operator/internal/sidecar/translate"
	"github.com/llm-resilience/operator/test/check"
)

// The words that prompts are drawn from. Code is the harder for a JSON reader, being full of escapes.
var (
	prose = strings.Split("the |agent |reads |a |report |and |then |decides |which |step |comes |next, |since |every |result |"+
		"must |be |checked |before |it |is |used. |of |to |in |that |with |for |on |was |done.\n", "|")
	code = strings.Split(`func |return |err |:= |if |nil |{`+"\n\t|}\n"+`|("name", |value) |"text" |[]byte |fmt.Errorf(|x.y |// note |= `, "|")
)

// generateText returns a JSON string of at least size bytes of random words.
func generateText(random *rand.Rand, words []string, size int) []byte {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(words[random.IntN(len(words))])
	}
	return check.Must(json.Marshal(text.String()))
}

// buildConversation returns a Chat request whose history is a tool loop. The model and stream come
// last, as in the Python SDKs, so that a proxy must scan the entire body to find them.
func buildConversation(words []string, messages, size int, stream bool) string {
	random := rand.New(rand.NewPCG(1, 2))
	text := func() []byte { return generateText(random, words, size/messages-100) }
	body := fmt.Appendf(nil, `{"messages":[{"role":"user","content":%s}`, text())
	for i := range messages / 2 {
		body = fmt.Appendf(body, `,{"role":"assistant","content":%s,"tool_calls":[{"id":"call_%d","type":"function",`+
			`"function":{"name":"read","arguments":"{\"page\":%[2]d}"}}]},{"role":"tool","tool_call_id":"call_%[2]d","content":%s}`, text(), i, text())
	}
	return fmt.Sprintf(`%s],"tools":[{"type":"function","function":{"name":"read","parameters":{"type":"object",`+
		`"properties":{"page":{"type":"integer"}}}}}],"model":"bench","stream":%t}`, body, stream)
}

// buildClaudeCodeRequest returns a streamed Messages request of about size bytes. Its members, their order
// and the sizes of its prompts and tools follow a request of Claude Code 2.1; its tool results are code.
func buildClaudeCodeRequest(size int) string {
	const cacheControl = `"cache_control":{"type":"ephemeral"}`
	random := rand.New(rand.NewPCG(1, 2))
	text := func(size int) []byte { return generateText(random, prose, size) }
	var tools []string
	for i := range 12 {
		tools = append(tools, fmt.Sprintf(`{"name":"Tool%d","description":%s,"input_schema":{"$schema":"https://json-schema.org/draft/2020-12/schema",`+
			`"type":"object","properties":{"command":{"description":%s,"type":"string"},"timeout":{"description":%s,"type":"number"}},`+
			`"required":["command"],"additionalProperties":false}}`, i, text(1800), text(500), text(100)))
	}
	suffix := fmt.Sprintf(`],"system":[{"type":"text","text":"x-anthropic-billing-header: cc_version=2.1"},{"type":"text","text":%s,%s}],"tools":[%s],`+
		`"metadata":{"user_id":"bench"},"max_tokens":128000,"thinking":{"type":"adaptive","display":"omitted"},`+
		`"context_management":{"edits":[{"type":"clear_thinking_20251015","keep":"all"}]},"output_config":{"effort":"medium"},"stream":true}`,
		text(7000), cacheControl, strings.Join(tools, ","))
	body := fmt.Appendf(nil, `{"model":"claude-opus-5-6","messages":[{"role":"user","content":[{"type":"text","text":%s}]},`+
		`{"role":"system","content":%s,"output_config":{"effort":"medium"}}`, text(600), text(9500))
	for i := 0; len(body)+len(suffix) < size; i++ {
		body = fmt.Appendf(body, `,{"role":"assistant","content":[{"type":"thinking","thinking":"","signature":%q},{"type":"text","text":%s},`+
			`{"type":"tool_use","id":"toolu_%d","name":"Tool0","input":{"command":"cat file%[3]d.go"}}]},`+
			`{"role":"user","content":[{"tool_use_id":"toolu_%[3]d","type":"tool_result","content":%s,"is_error":false}]}`,
			strings.Repeat("c2ln", 150), text(200), i, generateText(random, code, 3000))
	}
	return string(body) + suffix
}

// providerTypes maps each API to a provider type that is called in it, even by a caller of another API.
var providerTypes = map[protocol.API]provider.Type{
	protocol.Chat: provider.OpenAICompatible, protocol.Responses: provider.OpenAI, protocol.Messages: provider.Anthropic,
	protocol.Gemini: provider.Gemini, protocol.Embeddings: provider.OpenAI,
}

func getVersionPath(api protocol.API) string {
	if providerTypes[api].SDK() == provider.OpenAISDK {
		return "/v1"
	}
	return ""
}

// convertRequest converts a Chat request to the request that a caller of api would send.
func convertRequest(api protocol.API, chat string) []request {
	stream := strings.HasSuffix(chat, "true}")
	source := translate.Request{API: protocol.Chat, Body: []byte(chat), Model: "bench", Stream: stream}
	translateTo := func(api protocol.API) {
		plan := check.Must(translate.Prepare(source, translate.Destination{Type: providerTypes[api]}))
		source.API, source.Body = plan.API, bytes.Join(plan.Body, nil)
	}
	if api == protocol.Responses {
		translateTo(protocol.Messages) // OpenAI would take Chat as it is.
	}
	translateTo(api)
	path := getVersionPath(api) + registry.Get(api).BuildPath(protocol.PathParams{Model: "bench", Stream: stream})
	if api == protocol.Gemini && stream {
		path += "?alt=sse"
	}
	return []request{{path, string(source.Body)}}
}

var (
	small    = buildConversation(prose, 1, 900, false)
	agent    = buildConversation(prose, 121, 248_000, false)
	streamed = buildConversation(prose, 1, 900, true)
)
