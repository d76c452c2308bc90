package scenarios_test

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	fake "github.com/llm-resilience/operator/test/fakeprovider"
	"github.com/llm-resilience/operator/test/sidecartest"
)

var callID = regexp.MustCompile(`"(?:id|call_id|tool_call_id|tool_use_id)":"([^"]*)"`)

func TestToolCallIDs_RewrittenForFallbackAndKeptForIssuer(t *testing.T) {
	ids := []string{"functions.Bash:0", "functions_Bash_0", strings.Repeat("x", 40) + "1", strings.Repeat("x", 40) + "2"}
	forEachVendor(t, sidecartest.Chat, func(f *vendorFixture) {
		f.optionsOfA.Compatible = true
		f.startAll()
		calls := newWeatherCalls("Rome", "Oslo", "Bern", "Lima")
		for i, id := range ids {
			calls[i].ID = id
		}
		agent := f.startConversation(prompt{Tools: weatherTools})
		f.sendToA(agent, fake.Step{ToolCalls: calls})
		agent.AddToolResults("hail", "snow", "rain", "fog")
		f.sendToB(agent, fake.Step{})

		var got []string
		for _, match := range callID.FindAllStringSubmatch(f.b.Last().Body, -1) {
			if got = append(got, match[1]); !regexp.MustCompile(`^[\w-]{1,40}$`).MatchString(match[1]) {
				f.Errorf("B gets the id %q", match[1])
			}
		}
		if len(got) != 8 || !slices.Equal(got[:4], got[4:]) || len(slices.Compact(slices.Sorted(slices.Values(got)))) != 4 {
			f.Errorf("B gets the ids %q", got)
		}
		f.expectInOrder(f.a.Last().Body, append(ids, ids...)...)
	})
}

func TestSignedThinking_GoesOnlyToIssuer(t *testing.T) {
	signature := regexp.MustCompile(`"(?:signature|encrypted_content|thoughtSignature)":"([^"]+)"`)
	for _, sdk := range []sidecartest.SDK{sidecartest.Messages, sidecartest.Responses, sidecartest.Gemini} {
		forEachVendor(t, sdk, func(f *vendorFixture) {
			f.startAll()
			agent := f.startConversation(prompt{Tools: weatherTools})
			f.sendToA(agent, fake.Step{Thinking: "Start south.", ToolCalls: newWeatherCalls("Rome")})
			agent.AddToolResults("hail")
			r := f.sendToB(agent, fake.Step{Thinking: "Then north.", ToolCalls: newWeatherCalls("Oslo")})

			signed := signature.FindStringSubmatch(r.Sent)
			if signed == nil || strings.Contains(f.b.Last().Body, signed[1]) {
				f.Errorf("A signed %q, and B gets %s", signed, f.b.Last().Body)
			}
			for _, retry := range f.a.Requests()[1:] {
				if retry.Body != r.Sent {
					f.Errorf("a retry to A is %s", retry.Body)
				}
			}
			agent.AddToolResults("snow")
			f.sendToA(agent, fake.Step{})
		})
	}
}

func TestToolResult_ImageReachesFallback(t *testing.T) {
	const png = "iVBORw0KGgoAAAANSUhEUg=="
	for sdk, set := range map[*sidecartest.SDK]map[string]string{
		&sidecartest.Messages:  {"messages.2.content.0.content": `[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"` + png + `"}}]`},
		&sidecartest.Responses: {"input.2.output": `[{"type":"input_image","image_url":"data:image/png;base64,` + png + `"}]`},
		&sidecartest.Gemini:    {"contents.2.parts.0.functionResponse.parts": `[{"inlineData":{"mimeType":"image/png","data":"` + png + `"}}]`},
	} {
		forEachVendor(t, *sdk, func(f *vendorFixture) {
			f.startAll()
			edits := map[string]string{}
			agent := f.startConversation(prompt{Tools: weatherTools, Set: edits})
			f.sendToA(agent, fake.Step{ToolCalls: newWeatherCalls("Rome")})
			agent.AddToolResults("A map.")
			maps.Copy(edits, set)
			f.sendToB(agent, fake.Step{})
			f.expectInOrder(f.b.Last().Body, png)
		})
	}
}

func TestUnsupportedRequest_SkipsTargetWithReason(t *testing.T) {
	runVendorScenario(t, sidecartest.Chat, claude, func(f *vendorFixture) {
		f.startAll()
		f.a.Always(down)
		audio := `[{"type":"input_audio","input_audio":{"format":"wav","data":"AAAA"}}]`
		r := f.startConversation(prompt{Set: map[string]string{"messages.0.content": audio}}).Send(f.Context())
		if r.Err == nil || f.b.Count() > 0 {
			f.Errorf("%v, after %d calls to B", r, f.b.Count())
		}
		f.expectInOrder(r.Errors(), "a=Overloaded", "b=Skipped(", "a media type that the target does not take")
		f.expectInOrder(f.sidecar.Log(), "a media type that the target does not take")
	})
}

func TestSystemMessages_ArriveInOrder(t *testing.T) {
	const history = `[{"role":"system","content":"Rule one."},{"role":"system","content":"Rule two."},` +
		`{"role":"developer","content":"Rule three."},{"role":"user","content":"Hi"}]`
	for sdk, path := range map[*sidecartest.SDK]string{&sidecartest.Chat: "messages", &sidecartest.Responses: "input"} {
		forEachVendor(t, *sdk, func(f *vendorFixture) {
			f.startAll()
			f.sendToB(f.startConversation(prompt{Set: map[string]string{path: history}}), fake.Step{})
			f.expectInOrder(f.b.Last().Body, "Rule one.", "Rule two.", "Rule three.")
		})
	}
}

func TestOutputLimit_ClampedToTargetSetting(t *testing.T) {
	forEachVendorPair(t, func(f *vendorFixture) {
		f.optionsOfB.MaxOutputTokens, f.targetOfB = 8192, "maxOutputTokens: 8192"
		f.startAll()
		if f.sdk.API != fake.Messages || f.stream { // Anthropic's SDK rejects a non-streaming request with this limit.
			f.sendToB(f.startConversation(prompt{MaxTokens: 64000}), fake.Step{})
			f.expectInOrder(f.b.Last().Body, ":8192")
		}
		f.sendToB(f.startConversation(prompt{}), fake.Step{})
	})
}

func TestOutputLimit_ClampedToModelLimit(t *testing.T) {
	for _, v := range []vendor{claude, openAI} {
		v.model = map[vendor]string{claude: "claude-3-5-haiku-latest", openAI: "gpt-4o-mini"}[v]
		runVendorScenario(t, sidecartest.Gemini, v, func(f *vendorFixture) {
			f.startAll()
			f.sendToB(f.startConversation(prompt{MaxTokens: 64000}), fake.Step{})
			f.sendToB(f.startConversation(prompt{}), fake.Step{})
		})
	}
}

func TestRepair_DropsOptionalParameterThatUnknownModelRejects(t *testing.T) {
	for errorText, removed := range map[string]string{
		"Unsupported value: 'temperature' does not support 0.2 with this model.":                                         "temperature",
		"max_tokens is too large: 20000. This model supports at most 8192 completion tokens, whereas you provided more.": "20000",
	} {
		for _, sdk := range []sidecartest.SDK{sidecartest.Messages, sidecartest.Azure} {
			runVendorScenario(t, sdk, azure, func(f *vendorFixture) {
				f.settings = noRetries
				f.startAll()
				f.firstOfB = []fake.Step{{Error: fake.InvalidRequest, Message: errorText}}
				f.sendToB(f.startConversation(prompt{MaxTokens: 20000, Set: map[string]string{"temperature": "0.2"}}), fake.Step{})
				if got := f.b.Requests(); len(got) != 2 || !strings.Contains(got[0].Body, removed) || strings.Contains(got[1].Body, removed) {
					f.Errorf("B gets %d requests, the last %s", len(got), f.b.Last().Body)
				}
			})
		}
	}
}

func TestRepair_KeepsRetries(t *testing.T) {
	runVendorScenario(t, sidecartest.Messages, azure, func(f *vendorFixture) {
		f.startAll()
		f.firstOfB = []fake.Step{{Error: fake.InvalidRequest, Message: "Unsupported parameter: 'temperature'."}, down, down}
		f.sendToB(f.startConversation(prompt{Set: map[string]string{"temperature": "0.2"}}), fake.Step{})
	})
}

func TestRepair_StopsWhenTargetRejectsEveryForm(t *testing.T) {
	runVendorScenario(t, sidecartest.Messages, azure, func(f *vendorFixture) {
		f.settings = noRetries
		f.startAll()
		var rejections []fake.Step
		for _, name := range slices.Repeat([]string{"max_completion_tokens", "max_tokens"}, 5) {
			rejections = append(rejections, fake.Step{Error: fake.InvalidRequest, Message: "Unsupported parameter: '" + name + "'."})
		}
		f.a.Always(down)
		f.b.Load(fake.Script{Steps: rejections})
		if r := f.startConversation(prompt{}).Send(f.Context()); r.Outcome() != "failed" || len(f.b.Requests()) != 7 {
			f.Errorf("B gets %d requests, and the caller %v", len(f.b.Requests()), r)
		}
	})
}

func TestTranslatedRequest_IsIndependentOfTargetIndex(t *testing.T) {
	forEachVendorPair(t, func(f *vendorFixture) {
		f.startAll()
		p := prompt{System: "Be brief.", Tools: weatherTools, MaxTokens: 500}
		f.sendToB(f.startConversation(p), fake.Step{})
		asFallback := f.b.Last()
		f.onlyB = true
		f.restartSidecar()
		f.sendToB(f.startConversation(p), fake.Step{})
		if asFirst := f.b.Last(); asFirst.Body != asFallback.Body || asFirst.Path != asFallback.Path {
			f.Errorf("as the fallback B gets %s\nas the first target %s", asFallback.Body, asFirst.Body)
		}
	})
}

func TestTokens_OfFailedAttemptAreWastedAcrossVendors(t *testing.T) {
	forEachVendor(t, sidecartest.Messages, func(f *vendorFixture) {
		if !f.stream {
			return // Only a stream reports its input before it ends.
		}
		f.startAll()
		f.firstOfA = []fake.Step{{Fault: fake.Cut, Usage: fake.Usage{Input: 700, Output: 1}}}
		usage := fake.Usage{Input: 90, Output: 7}
		r := f.sendToB(f.startConversation(prompt{}), fake.Step{Usage: usage})
		synctest.Wait()
		wasted := f.sidecar.SumMetric("tokens_total", "provider=a", "direction=input", "use=wasted")
		delivered := f.sidecar.SumMetric("tokens_total", "direction=input", "use=delivered")
		if r.Usage != usage || wasted != 700 || delivered != 90 {
			f.Errorf("the caller sees %v; %v tokens were wasted and %v delivered", r.Usage, wasted, delivered)
		}
	})
}
