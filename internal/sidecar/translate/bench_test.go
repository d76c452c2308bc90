package translate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/llm-resilience/operator/internal/provider"
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
	"github.com/llm-resilience/operator/internal/sidecar/translate"
)

// newAgentRequest is a conversation of tool calls in an API: 121 messages and 248 KB for 60 rounds.
func newAgentRequest(tb testing.TB, api protocol.API, rounds int) translate.Request {
	source := quote(strings.Repeat("\tif err := run(ctx, \"step\"); err != nil { return fmt.Errorf(failure, err) } // and so on\n", 41))
	var body strings.Builder
	body.WriteString(`{"tools":[{"name":"read","input_schema":{"type":"object","properties":{"path":{"type":"string"}}}}],` +
		`"messages":[{"role":"user","content":"Review the code."}`)
	for i := range rounds {
		fmt.Fprintf(&body, `,{"role":"assistant","content":[{"type":"text","text":"I will read the next file."},`+
			`{"type":"tool_use","id":"toolu_%[1]d","name":"read","input":{"path":"file%[1]d.go"}}]},`+
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_%[1]d","content":%[2]s}]}`, i, source)
	}
	body.WriteString(`],"max_tokens":1024,"model":"m"}`)
	translation, err := prepareIn(api, testModels[api][0], newRequest(messages, body.String()))
	return newRequest(api, requireValid(tb, testModels[api][0], translation, err))
}

func BenchmarkRequest(b *testing.B) {
	for _, from := range apis {
		for _, to := range apis {
			b.Run(fmt.Sprintf("%s to %s", from, to), func(b *testing.B) { benchmarkRequest(b, newAgentRequest(b, from, 60), to) })
		}
	}
	b.Run("ten times as long", func(b *testing.B) { benchmarkRequest(b, newAgentRequest(b, messages, 600), chat) })
}

func benchmarkRequest(b *testing.B, r translate.Request, to protocol.API) {
	b.SetBytes(int64(len(r.Body)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := prepareIn(to, testModels[to][0], r); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkSameProviderFallback(b *testing.B) {
	r := newAgentRequest(b, messages, 60)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := translate.Prepare(r, translate.Destination{Type: provider.Anthropic, Model: "claude-opus-4-8", IsOriginalProvider: true, IsFirst: true}); err != nil {
			b.Fatal(err)
		}
	}
}

// newTokenStream is a response of 200 tokens in an API.
func newTokenStream(tb testing.TB, api protocol.API) (stream [][]byte) {
	const chunk = `{"id":"chatcmpl-0123456789abcdefghijklmnopqrs","object":"chat.completion.chunk","created":1767225600,` +
		`"model":"gpt-4o-2024-08-06","choices":[{"index":0,"delta":{%s},"finish_reason":%s}]}`
	var chunks []string
	for range 200 {
		chunks = append(chunks, fmt.Sprintf(chunk, `"content":" token"`, "null"))
	}
	chunks = append(chunks, fmt.Sprintf(chunk, "", `"stop"`))
	if api != chat {
		translated, err := translateStream(prepareBetween(tb, api, chat, true), chunks)
		if err != nil {
			tb.Fatal(err)
		}
		chunks = splitEvents(translated)
	}
	for _, chunk := range chunks {
		stream = append(stream, []byte(chunk))
	}
	return stream
}

func BenchmarkStream(b *testing.B) {
	for _, target := range apis {
		for _, caller := range apis {
			if caller != target {
				b.Run(fmt.Sprintf("%s to %s", target, caller), func(b *testing.B) {
					benchmarkStream(b, prepareBetween(b, caller, target, true), newTokenStream(b, target))
				})
			}
		}
	}
}

func benchmarkStream(b *testing.B, translation *translate.Translation, upstream [][]byte) {
	var out []byte
	b.ReportAllocs()
	for b.Loop() {
		stream := translation.NewStream(false)
		for _, event := range upstream {
			out, _ = stream.TranslateEvent(out[:0], rawjson.NewValue(event))
		}
		if _, err := stream.Finish(out[:0]); err != nil {
			b.Fatal(err)
		}
	}
}
