package scenarios_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/llm-resilience/operator/internal/sidecar/status"
	"github.com/llm-resilience/operator/test/sidecartest"
)

// startAtVendorHost makes A the server of api.openai.com, and the provider that the app's SDK is assumed to call.
func (f *fixture) startAtVendorHost(fields ...string) {
	f.network.Alias("api.openai.com:443", f.enableTLS("api.openai.com"))
	f.setup.Secrets["keys/a"] = "key-of-a"
	a := formatObject(append(fields, "name: a", "type: OpenAI", caBundle)...)
	f.startSidecar("providers: "+formatList(a, f.formatProvider("b", formatAuth("b"))),
		formatMainChain([]string{"{provider: a}", "{provider: b}"}, staticOnly))
}

var (
	groqKey     = "gsk_" + strings.Repeat("x", 52)
	deepSeekKey = "sk-" + strings.Repeat("0f", 16)
)

func TestKeyMismatch_RejectedWithoutSendingAnything(t *testing.T) {
	for key, cause := range map[string]string{
		groqKey: "from Groq", deepSeekKey: "from DeepSeek", "sk-ant-api03-" + strings.Repeat("x", 80): "from Anthropic", "EMPTY": "too short",
	} {
		runScenario(t, sidecartest.Chat, false, func(f *fixture) {
			f.startAtVendorHost()
			f.client.Key = key
			r := f.sendFromContainer("app")
			f.expectLocalError(r, 403, cause, "api.openai.com", "baseURL")
			f.expectLocalError(f.sendRaw(http.MethodPost, "/containers/app/openai/v1/files", "upload", "Authorization", "Bearer "+key), 403, cause)
			f.expectRequests(0, 0)

			assumptions := f.sidecar.FetchStatus().Assumptions
			f.expect(len(assumptions) == 1 && assumptions[0].Container == "app" && strings.Contains(assumptions[0].KeyMismatch, cause), "status: %+v", assumptions)
			f.expectAbsent("the error, log and status", r.Body+f.sidecar.Log()+f.sidecar.Get("/status"), key)
			time.Sleep(11 * time.Minute)
			f.expect(f.sidecar.FetchStatus().Assumptions[0].KeyMismatch == "", "the mismatch is still reported")
		})
	}
}

func TestKeyMismatch_AuthAllowsPlaceholderButNotForeignKey(t *testing.T) {
	runScenario(t, sidecartest.Chat, false, func(f *fixture) {
		f.startAtVendorHost(formatAuth("a"))
		f.client.Key = "EMPTY"
		f.expectResponse(f.sendFromContainer("app"), f.a)
		f.client.Key = groqKey
		f.expectLocalError(f.sendFromContainer("app"), 403, "from Groq")
		f.expectRequests(1, 0)
	})
}

func TestKeyMismatch_UnfamiliarKeyOrDeclaredURLIsForwarded(t *testing.T) {
	runScenario(t, sidecartest.Chat, false, func(f *fixture) {
		f.declareBaseURL("declared", "https://api.openai.com/v1")
		f.startAtVendorHost()
		for _, key := range []string{"sk-proj-" + strings.Repeat("x", 100), "sk-" + strings.Repeat("x", 48), "next-format-" + strings.Repeat("x", 20)} {
			f.client.Key = key
			f.expectResponse(f.sendFromContainer("app"), f.a)
		}
		f.client.Key = groqKey
		f.expectResponse(f.sendFromContainer("declared"), f.a)
		assumptions := f.sidecar.FetchStatus().Assumptions
		f.expect(slices.Equal(assumptions, []status.Assumption{{Container: "app", Provider: "a", Host: "api.openai.com"}}), "status: %+v", assumptions)
	})
}
