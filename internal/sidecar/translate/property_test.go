package translate_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/translate"
)

// The seed is fixed so that a failure repeats. -rapid.seed and -rapid.checks explore further.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

type object = map[string]any

// conversation draws a Messages request, and a transcript of what it means.
type conversation struct {
	*rapid.T
	transcript []string
	calls      int
}

func (c *conversation) note(format string, arguments ...any) {
	c.transcript = append(c.transcript, fmt.Sprintf(format, arguments...))
}

func (c *conversation) count(least, most int) int {
	return rapid.IntRange(least, most).Draw(c.T, "count")
}

func (c *conversation) words() string {
	awkward := rapid.SampledFrom([]string{`"`, `\`, `\"`, "\n", "$", "{", "],", "\u2028", "🙂", "<", strings.Repeat("long ", 2000)})
	return "w" + strings.Join(rapid.SliceOfN(rapid.OneOf(rapid.String(), awkward), 0, 4).Draw(c.T, "words"), "")
}

func (c *conversation) userBlock() object {
	switch c.count(0, 4) {
	case 0:
		c.note("user image/png iVBO")
		return object{"type": "image", "source": object{"type": "base64", "media_type": "image/png", "data": "iVBO"}}
	case 1:
		c.note("user application/pdf JVBERi0x")
		return object{"type": "document", "source": object{"type": "base64", "media_type": "application/pdf", "data": "JVBERi0x"}}
	case 2:
		c.note("user https://example.com/a.png")
		return object{"type": "image", "source": object{"type": "url", "url": "https://example.com/a.png"}}
	default:
		text := c.words()
		c.note("user %s", text)
		return object{"type": "text", "text": text}
	}
}

// exchange draws an assistant's message and the user's that follows it.
func (c *conversation) exchange() (assistant, user []object) {
	calls := c.count(0, 3)
	if calls == 0 || c.count(0, 1) == 1 {
		text := c.words()
		c.note("assistant %s", text)
		assistant = append(assistant, object{"type": "text", "text": text})
	}
	for range calls {
		c.calls++
		id := fmt.Sprint(rapid.SampledFrom([]string{"toolu_", "functions.Bash:", strings.Repeat("x", 40)}).Draw(c.T, "id"), c.calls)
		name, input, result := fmt.Sprint("tool", c.count(0, 1)), object{c.words(): []any{c.words(), nil, 1.5}}, c.words()
		c.note("call %s %v returned %s", name, input, result)
		assistant = append(assistant, object{"type": "tool_use", "id": id, "name": name, "input": input})
		user = append(user, object{"type": "tool_result", "tool_use_id": id, "content": result})
	}
	user = rapid.Permutation(user).Draw(c.T, "results")
	for range c.count(max(0, 1-calls), 2) {
		user = append(user, c.userBlock())
	}
	return assistant, user
}

func (c *conversation) request() string {
	var system, tools []object
	var instructions []string
	for range c.count(0, 2) {
		text := c.words()
		instructions, system = append(instructions, text), append(system, object{"type": "text", "text": text})
	}
	c.note("system %s", strings.Join(instructions, "\n\n"))
	history := []object{{"role": "user", "content": []object{c.userBlock()}}}
	for range c.count(0, 4) {
		assistant, user := c.exchange()
		history = append(history, object{"role": "assistant", "content": assistant}, object{"role": "user", "content": user})
	}
	for i := range 2 {
		description, schema := c.words(), object{"type": "object", "properties": object{c.words(): object{"type": "string"}}}
		c.note("tool tool%d %s %v", i, description, schema)
		tools = append(tools, object{"name": fmt.Sprint("tool", i), "description": description, "input_schema": schema})
	}
	mode, limit := c.count(1, 3), c.count(16, 8000)
	c.note("choice %d, limit %d", mode, limit)
	body, err := json.MarshalIndent(object{
		"system": system, "messages": history, "tools": tools, "max_tokens": limit, "temperature": 0.5,
		"tool_choice":   object{"type": []string{"", "auto", "any", "none"}[mode]},
		"output_config": object{"effort": rapid.SampledFrom([]any{nil, "low", "max"}).Draw(c.T, "effort")},
	}, "", strings.Repeat(" ", c.count(0, 1)))
	if err != nil {
		c.Fatal(err)
	}
	return string(body)
}

// buildTranscript tells a request in the words of conversation.
func buildTranscript(t *rapid.T, request translate.Request) []string {
	r, err := translate.Read(request)
	if err != nil {
		t.Fatalf("%v\n%s", err, request.Body)
	}
	decoded := func(text string) (value any) {
		if err := json.Unmarshal([]byte(text), &value); err != nil {
			t.Fatalf("%v: %s", err, text)
		}
		return value
	}
	var c conversation
	c.note("system %s", ir.JoinText(r.CollectInstructions(), `\n\n`).Unescape())
	for _, turn := range r.Messages {
		if turn.Role == ir.System {
			continue
		}
		for _, part := range turn.Parts {
			media := strings.TrimSpace(string(part.MediaType + " " + part.Data + part.URL))
			c.note("%s %s", [...]string{ir.User: "user", ir.Assistant: "assistant"}[turn.Role], part.Text.Unescape()+media)
		}
		for _, call := range turn.ToolCalls {
			c.note("call %s %v returned %s", call.Name, decoded(call.Arguments.AsText().Unescape()), ir.JoinText(call.Result.Parts, "").Unescape())
		}
	}
	for _, tool := range r.Tools {
		c.note("tool %s %s %v", tool.Name, tool.Description.Unescape(), decoded(string(tool.Schema)))
	}
	c.note("choice %d, limit %d", r.ToolChoice.Mode, r.MaxTokens)
	return c.transcript
}

func TestPrepare_RoundTripsEveryAPI(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := &conversation{T: t}
		r := newRequest(messages, c.request())
		for _, api := range append(rapid.Permutation(apis).Draw(t, "route"), messages) {
			model := rapid.SampledFrom(testModels[api]).Draw(t, "model")
			translation, err := prepareIn(api, model, r)
			r = newRequest(api, requireValid(t, model, translation, err))
			if got, expected := strings.Join(buildTranscript(t, r), "\n"), strings.Join(c.transcript, "\n"); got != expected {
				t.Fatalf("in %s it says\n%.2000s\nexpected\n%.2000s", api, got, expected)
			}
		}
	})
}
