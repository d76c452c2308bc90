//go:build sdks

package sdks_test

import (
	"fmt"
	"strings"
	"testing"

	fake "github.com/llm-resilience/operator/test/fakeprovider"
	"github.com/llm-resilience/operator/test/sidecartest"
)

func TestAgentsOverWebSocket_FinishesToolRunAcrossFailover(t *testing.T) {
	p := startPod(t, sidecartest.Build(t), []string{"node", "websocket.js"}, acrossVendors)
	for _, model := range []string{"gpt-5.5", "gpt-5.4-mini"} {
		for _, stream := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/stream=%t", model, stream), func(t *testing.T) {
				checkToolRun(t, p, call{Caller: "agents", Model: model, Stream: stream}, textAndThinking)
			})
		}
	}
	t.Run("every target fails", func(t *testing.T) {
		outage := []fake.Step{{Error: fake.Overloaded, Message: "Injected outage.", Times: 100}}
		p.loadScripts(outage, outage)
		if r := p.sendCall(t, call{Caller: "agents", Model: "gpt-5.5"}); r.Error == "" || strings.Contains(r.Error, "closed") || p.b.Count() == 0 {
			t.Errorf("expected the SDK to raise an error event; got %+v, after %d requests to B", r, p.b.Count())
		}
	})
}
