package operator_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/llm-resilience/operator/api/v1alpha1"
	"github.com/llm-resilience/operator/test/check"
	"github.com/llm-resilience/operator/test/cluster"
)

// Specs of the policy "agents".
const (
	plainSpec = `{providers: [{name: openai, type: OpenAI}]}`
	keyedSpec = `{providers: [{name: openai, type: OpenAI, auth: {apiKeySecretRef: {name: keys, key: openai}}}]}`
)

const annotated = `{llmresilience.dev/policy: agents}`

func formatPolicy(spec string) string {
	return "{apiVersion: llmresilience.dev/v1alpha1, kind: LLMResiliencePolicy, metadata: {name: agents}, spec: " + spec + "}"
}

func formatPod(name, annotations string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {app: agent}, annotations: %s},
  spec: {containers: [{name: agent, image: agent}]}}`, name, annotations)
}

// fixture is one user's view of one test's namespace.
type fixture struct {
	t         *testing.T
	cluster   *cluster.Cluster
	user      *cluster.User
	namespace string
}

// newFixture runs the test in parallel, on the shared cluster.
func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	c, err := getSharedCluster()
	skipWithoutAssets(t, err)
	return newFixtureIn(t, c, "")
}

// newFixtureIn generates a namespace name if name is empty.
func newFixtureIn(t *testing.T, c *cluster.Cluster, name string) *fixture {
	t.Helper()
	namespace := corev1.Namespace{Name: name, GenerateName: "test-"}
	check.NoError(t, client.IgnoreAlreadyExists(c.Client.Create(t.Context(), &namespace)))
	return &fixture{t: t, cluster: c, user: c.User, namespace: namespace.Name}
}

func (f *fixture) asUser(name string, groups ...string) *fixture {
	f.t.Helper()
	user, err := f.cluster.AddUser(name, groups...)
	check.NoError(f.t, err)
	return &fixture{t: f.t, cluster: f.cluster, user: user, namespace: f.namespace}
}

func (f *fixture) tryKubectl(stdin string, args ...string) (string, error) {
	// The marker keeps kubectl from taking YAML's braces for JSON.
	return f.user.Kubectl(f.t.Context(), "---\n"+stdin, append([]string{"--namespace", f.namespace}, args...)...)
}

func (f *fixture) kubectl(args ...string) string {
	f.t.Helper()
	output, err := f.tryKubectl("", args...)
	check.NoError(f.t, err)
	return output
}

func (f *fixture) tryApply(manifest string, flags ...string) (string, error) {
	return f.tryKubectl(manifest, append([]string{"apply", "-f", "-"}, flags...)...)
}

func (f *fixture) apply(manifest string, flags ...string) string {
	f.t.Helper()
	output, err := f.tryApply(manifest, flags...)
	check.NoError(f.t, err)
	return output
}

// expectManifestRejected expects a manifest to be rejected, with a message that contains each of substrings.
func (f *fixture) expectManifestRejected(manifest string, substrings ...string) {
	f.t.Helper()
	output, err := f.tryApply(manifest)
	if err == nil {
		f.t.Fatalf("was admitted: %s", manifest)
	}
	check.NoError(f.t, check.Contains(output, substrings...))
}

func (f *fixture) get(name string, object client.Object) {
	f.t.Helper()
	check.NoError(f.t, f.cluster.Client.Get(f.t.Context(), client.ObjectKey{Namespace: f.namespace, Name: name}, object))
}

func (f *fixture) getPolicy() *v1alpha1.LLMResiliencePolicy {
	f.t.Helper()
	var p v1alpha1.LLMResiliencePolicy
	f.get("agents", &p)
	return &p
}

func (f *fixture) getPod(name string) *corev1.Pod {
	f.t.Helper()
	var pod corev1.Pod
	f.get(name, &pod)
	return &pod
}

func (f *fixture) waitUntil(description string, condition func() error) {
	f.t.Helper()
	cluster.Poller.WaitUntil(f.t, description, condition)
}

// waitForCondition waits for a state, such as "Ready=True/Reconciled", of the policy's present generation.
func (f *fixture) waitForCondition(state string, substrings ...string) *v1alpha1.LLMResiliencePolicy {
	f.t.Helper()
	kind, _, _ := strings.Cut(state, "=")
	var p *v1alpha1.LLMResiliencePolicy
	f.waitUntil(state, func() error {
		p = f.getPolicy()
		c := meta.FindStatusCondition(p.Status.Conditions, kind)
		if c == nil || c.ObservedGeneration != p.Generation || fmt.Sprintf("%s=%s/%s", c.Type, c.Status, c.Reason) != state {
			return fmt.Errorf("the status is %+v", p.Status)
		}
		return check.Contains(c.Message, substrings...)
	})
	return p
}

func (f *fixture) waitForEvent(kind, reason string) {
	f.t.Helper()
	f.waitUntil("the Event "+reason, func() error {
		var events eventsv1.EventList
		check.NoError(f.t, f.cluster.Client.List(f.t.Context(), &events, client.InNamespace(f.namespace)))
		if !slices.ContainsFunc(events.Items, func(e eventsv1.Event) bool {
			return e.Type == kind && e.Reason == reason && e.Regarding.Name == "agents"
		}) {
			return fmt.Errorf("it is not among %d", len(events.Items))
		}
		return nil
	})
}

// listWrites lists the manager's writes to the given resources in this namespace.
func (f *fixture) listWrites(resources ...string) []cluster.Write {
	f.t.Helper()
	writes, err := f.cluster.ListManagerWrites()
	check.NoError(f.t, err)
	return slices.DeleteFunc(writes, func(w cluster.Write) bool {
		return w.Object.Namespace != f.namespace || !slices.Contains(resources, w.Object.Resource)
	})
}
