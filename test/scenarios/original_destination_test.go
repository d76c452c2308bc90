package scenarios_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/llm-resilience/operator/internal/sidecar/originaldst"
	"github.com/llm-resilience/operator/internal/sidecar/status"
	fake "github.com/llm-resilience/operator/test/fakeprovider"
	"github.com/llm-resilience/operator/test/sidecartest"
)

// declareBaseURL gives a container a base URL of its own, as the injector would report it.
func (f *fixture) declareBaseURL(container, url string) {
	f.setup.Environ = append(f.setup.Environ, originaldst.Client{Container: container, SDK: f.sdk.Type.SDK()}.FormatVariableName(0)+"="+url)
}

// sendFromContainer calls as an injected container does.
func (f *fixture) sendFromContainer(container string) callResult {
	f.client.BaseURL = f.sidecar.URL + originaldst.Client{Container: container, SDK: f.sdk.Type.SDK()}.BasePath()
	return f.sendRequest()
}

func TestProviderPrefix_MapsToBaseURL(t *testing.T) {
	forEachCall(t, func(f *fixture) {
		f.startSidecar(f.formatChain())
		f.client.BaseURL = f.sidecar.URL + "/providers/b"
		r := f.sendRequest()
		_, direct := f.sendDirect(healthy)
		f.expectText(r, f.b.Text())
		f.expect(r.Outcome() == "success" && f.b.Last().Path == direct.Path, "%v at %s", r, f.b.Last().Path)

		f.client.BaseURL = f.sidecar.URL + "/providers/a"
		f.a.Always(down)
		f.expectResponse(f.sendRequest(), f.b)
	})
}

func TestBaseURL_PathIsPreserved(t *testing.T) {
	forEachNonStreaming(t, func(f *fixture) {
		f.startSidecar(strings.Replace(f.formatSingleProvider(), "$a", "$a/gateway/team-1", 1))
		f.expectResponse(f.sendRequest(), f.a)
		_, direct := f.sendDirect(healthy)
		f.expect(f.a.Last().Path == "/gateway/team-1"+direct.Path, "A was called at %s", f.a.Last().Path)
	})
}

func TestOriginalDestination_IsPerContainer(t *testing.T) {
	forEachCall(t, func(f *fixture) {
		own := f.network.StartProvider(fake.Options{Name: "own"})
		f.declareBaseURL("on-a", "$a"+f.sdk.Path+"/")
		f.declareBaseURL("on-b", "$b"+f.sdk.Path)
		f.declareBaseURL("elsewhere", "$own"+f.sdk.Path)
		f.startSidecar(f.formatChain(staticOnly))
		for container, provider := range map[string]sidecartest.Upstream{"on-a": f.a, "on-b": f.b, "elsewhere": own, "undeclared": f.a} {
			f.expectText(f.sendFromContainer(container), provider.Text())
		}
		f.expect(own.Last().Key == sidecartest.AppKey, "the container's own endpoint got the key %q", own.Last().Key)

		f.a.Always(down)
		f.expectResponse(f.sendFromContainer("on-a"), f.b)
		own.Always(down)
		f.expectRelayed(f.sendFromContainer("elsewhere"), down)
		f.expect(own.Count() == 1+3 && f.b.Count() == 2, "the container's endpoint got %d requests, and B %d", own.Count(), f.b.Count())

		destinations := f.sidecar.FetchStatus().OriginalDestinations
		expected := status.OriginalDestination{Container: "elsewhere", SDK: f.sdk.Type.SDK(), Host: strings.TrimPrefix(own.URL, "http://")}
		f.expect(slices.Contains(destinations, expected), "homes: %+v", destinations)
	})
}

func TestOriginalDestination_MissingErrorNamesFix(t *testing.T) {
	forEachNonStreaming(t, func(f *fixture) {
		other := "Anthropic"
		if f.sdk.API == fake.Messages {
			other = "Gemini"
		}
		f.startSidecar(fmt.Sprintf(`providers: [{name: a, type: %s, baseURL: "$a"}]`, other))
		for base, fix := range map[string]string{f.client.BaseURL: "intercept", f.sidecar.URL + "/providers/nobody": "nobody"} {
			f.client.BaseURL = base
			r := f.sendRequest()
			f.expect(r.Status/100 == 4, "expected a status that no SDK retries; got %v", r)
			f.expectLocalError(r, r.Status, fix)
		}
		f.expectRequests(0, 0)
	})
}

func TestMessages_ServedWithoutVersionAndKeepsQuery(t *testing.T) {
	runScenario(t, sidecartest.Messages, false, func(f *fixture) {
		f.startSidecar(f.formatChain())
		body := f.sendRequest().Sent
		f.a.Always(down)
		for _, path := range []string{"/messages", "/v1/messages", "/containers/app/anthropic/messages", "/providers/a/messages"} {
			r := f.sendRaw(http.MethodPost, path+"?beta=true", body)
			f.expect(r.Target() == "b/"+f.getFallbackModel(), "%s: %v", path, r)
			f.expect(f.a.Last().Path == "/v1/messages" && f.a.Last().Query == "beta=true", "%s: A got %s?%s", path, f.a.Last().Path, f.a.Last().Query)
		}
	})
}

func TestRedirect_IsNotFollowed(t *testing.T) {
	forEachCall(t, func(f *fixture) {
		elsewhere := f.network.StartProvider(fake.Options{Name: "elsewhere"})
		f.startSidecar(f.formatSingleProvider())
		f.a.Always(fake.Step{Status: http.StatusTemporaryRedirect, Headers: map[string]string{"Location": elsewhere.URL + "/v1/chat/completions"}})
		r := f.sendRequest()
		f.expect(elsewhere.Count() == 0 && r.Status == http.StatusTemporaryRedirect, "the redirect's target got %d requests; %v", elsewhere.Count(), r)
	})
}

func TestCrossSiteRequest_IsRejected(t *testing.T) {
	runScenario(t, sidecartest.Chat, false, func(f *fixture) {
		f.startSidecar("providers: [" + f.formatProvider("b", formatAuth("b")) + "]")
		body := f.sendRequest().Sent
		for _, test := range []struct {
			name, value string
			status      int
		}{
			{"Origin", "https://page.example", 403},
			{"Origin", "null", 403},
			{"Origin", "http://localhost.page.example", 403},
			{"Host", "page.example:18080", 403},
			{"Host", "127.0.0.1.page.example", 403},
			{"Host", "localhost:18080", 200},
			{"Host", "[::1]:18080", 200},
		} {
			f.b.Reset()
			for _, path := range []string{"/v1/chat/completions", "/v1/files"} {
				r := f.sendRaw(http.MethodPost, path, body, test.name, test.value)
				f.expect(r.Status == test.status && (f.b.Count() > 0) == (test.status == 200), "%s with %s: %s: %v", path, test.name, test.value, r)
			}
		}
	})
}
