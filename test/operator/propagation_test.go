package operator_test

import (
	"log/slog"
	"os"
	"testing"
	"testing/fstest"

	"github.com/llm-resilience/operator/api/v1alpha1"
	"github.com/llm-resilience/operator/internal/sidecar"
	"github.com/llm-resilience/operator/internal/sidecar/status"
	"github.com/llm-resilience/operator/test/check"
)

func (f *fixture) editPolicy() {
	f.t.Helper()
	f.kubectl("patch", "llmrp", "agents", "--type=merge", "-p", `{"spec": {"retry": {"maxAttempts": 5}}}`)
}

func (f *fixture) waitForTouches(n int) {
	f.t.Helper()
	f.waitUntil("touches", func() error { return check.Equal(len(f.listWrites("pods")), n) })
}

func TestStalePod_IsTouchedBoundedTimes(t *testing.T) {
	f := newFixture(t)
	f.apply(formatPolicy(plainSpec))
	sidecar := f.runPod("agent")
	f.waitForCondition("Propagated=True/AllPodsCurrent")

	f.editPolicy()
	f.waitForCondition("Propagated=False/Propagating", "1 of 1 (agent)")
	f.waitForTouches(4)
	sidecar.waitForPolls(3)
	f.waitForTouches(4)
	check.NoError(t, check.Equal(f.getPod("agent").Annotations["llmresilience.dev/touched"] != "", true))

	sidecar.loadRevision()
	f.waitForCondition("Propagated=True/AllPodsCurrent")
	f.waitForEvent("Normal", "AllPodsCurrent")
}

func TestLateSecret_TriggersPodTouch(t *testing.T) {
	f := newFixture(t)
	f.apply(formatPolicy(keyedSpec))
	sidecar := f.runPod("agent")
	sidecar.updateReport(func(r *status.Report) { r.Unavailable = []status.Unavailable{{Provider: "openai"}} })
	sidecar.waitForPolls(3)
	f.waitForCondition("Propagated=True/AllPodsCurrent")
	f.waitForTouches(0)

	f.kubectl("create", "secret", "generic", "keys", "--from-literal=openai=x")
	f.waitForCondition("Propagated=False/FilesUnusable", "agent")
	f.waitUntil("a touch", func() error { return check.Equal(len(f.listWrites("pods")) > 0, true) })
	sidecar.updateReport(func(r *status.Report) { r.Unavailable = nil })
	f.waitForCondition("Propagated=True/AllPodsCurrent")
}

func TestPoller_ReadsRealSidecarStatus(t *testing.T) {
	f := newFixture(t)
	f.kubectl("create", "secret", "generic", "keys", "--from-literal=openai=x")
	f.apply(formatPolicy(keyedSpec))
	f.waitForCondition("Ready=True/Reconciled")
	secrets := t.TempDir()
	proxy := sidecar.New(sidecar.Options{SecretsDir: secrets, Logger: slog.New(slog.DiscardHandler)})
	refresh := func() { check.NoError(t, proxy.Apply([]byte(f.getConfigMap().Data["config.json"]))) }
	refresh()
	f.runPodServing("agent", proxy.Admin())
	f.waitForCondition("Propagated=False/FilesUnusable")

	check.NoError(t, os.CopyFS(secrets, fstest.MapFS{"keys/openai": {Data: []byte("x")}}))
	refresh()
	f.waitForCondition("Propagated=True/AllPodsCurrent")
	f.editPolicy()
	f.waitForCondition("Propagated=False/Propagating")
	refresh()
	f.waitForCondition("Propagated=True/AllPodsCurrent")
}

func TestRestartNeeded_NamesPods(t *testing.T) {
	for name, spec := range map[string]string{
		"a new Secret": keyedSpec,
		"a new SDK":    `{providers: [{name: openai, type: OpenAI}, {name: anthropic, type: Anthropic}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.apply(formatPolicy(plainSpec))
			old := f.runPod("old")
			f.apply(formatPolicy(spec))
			f.waitForCondition("Propagated=False/RestartNeeded")
			old.loadRevision()
			f.runPod("new")
			f.waitForPodCounts(v1alpha1.PodCounts{Injected: 2, Current: 1})
			f.waitForCondition("Propagated=False/RestartNeeded", "1 of 2 (old)")

			f.kubectl("delete", "pod", "old")
			f.waitForCondition("Propagated=True/AllPodsCurrent")
		})
	}
}

func TestRestartNeeded_ForSidecarThatRejectsConfig(t *testing.T) {
	f := newFixture(t)
	f.apply(formatPolicy(plainSpec))
	f.runPod("agent").updateReport(func(r *status.Report) { r.Revision, r.ConfigError = "older", "unknown field" })
	f.waitForCondition("Propagated=False/RestartNeeded", "agent")
}

func TestSidecarMissing_NamesWorkloads(t *testing.T) {
	f := newFixture(t)
	f.apply(formatPolicy(plainSpec) + "\n---\n" + formatWorkload("Deployment", annotated, "{}"))
	f.waitForCondition("Propagated=False/SidecarMissing", "Deployment/agent")
	f.waitForEvent("Warning", "SidecarMissing")
	f.runPod("agent-1")
	f.waitForCondition("Propagated=True/AllPodsCurrent")

	f.apply(formatPod("bare", "{}") + "\n---\n" + formatWorkload("Job", "{}", "{}"))
	f.kubectl("annotate", "pod/bare", "job/agent", "llmresilience.dev/policy=agents")
	f.waitForCondition("Propagated=False/SidecarMissing", "Job/agent, Pod/bare")

	f.kubectl("scale", "deployment", "agent", "--replicas=0")
	f.kubectl("delete", "pod/bare", "pod/agent-1", "job/agent")
	f.waitForCondition("Propagated=True/NoPods")
}
