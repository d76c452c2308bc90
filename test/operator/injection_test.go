package operator_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/llm-resilience/operator/internal/injected"
	"github.com/llm-resilience/operator/test/check"
	"github.com/llm-resilience/operator/test/cluster"
)

// The policy and the pod are applied together, so the policy may not be in the manager's cache yet.
func TestInjection_APIServerAcceptsGoldenPods(t *testing.T) {
	files, err := filepath.Glob(root + "/internal/webhook/inject/testdata/*.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("found %v, %v", files, err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			f := newFixture(t)
			manifests, err := os.ReadFile(file)
			check.NoError(t, err)
			f.apply(string(manifests), "--validate=warn")
			pod := f.getPod("agent")
			check.NoError(t, check.Equal(injected.FindSidecar(pod).Image, cluster.SidecarImage))

			restored := &corev1.Pod{Namespace: f.namespace, Name: "restored", Annotations: pod.Annotations,
				Spec: *pod.Spec.DeepCopy()}
			check.NoError(t, f.cluster.Client.Create(t.Context(), restored))
			if !equality.Semantic.DeepEqual(restored.Spec, pod.Spec) || restored.Labels[injected.Label] != "agents" {
				t.Errorf("a second pass gave %+v", restored)
			}
		})
	}
}

func TestInjection_RejectsPodThatCannotBeInjected(t *testing.T) {
	f := newFixture(t)
	f.expectManifestRejected(formatPod("agent", annotated), fmt.Sprintf(`there is no LLMResiliencePolicy "agents" in the namespace %q`, f.namespace))
	f.expectManifestRejected(formatPod("agent", "{llmresilience.dev/policy: other/agents}"), "in the same namespace")

	f.apply(formatPolicy(plainSpec))
	f.expectManifestRejected(strings.Replace(formatPod("agent", annotated), "spec: {", "spec: {hostNetwork: true, ", 1), "hostNetwork")
	f.expectManifestRejected(strings.Replace(formatPod("agent", annotated), "image: agent",
		"image: agent, ports: [{containerPort: 18080}]", 1), "llmresilience.dev/ports")
	f.apply(formatPod("agent", annotated))
}

func TestInjection_IgnoresUnannotatedPod(t *testing.T) {
	f := newFixture(t)
	f.apply(formatPolicy(plainSpec) + "\n---\n" + formatPod("agent", "{}"))
	// A pod's containers cannot change, so annotating it afterwards must not try.
	f.kubectl("annotate", "pod", "agent", "llmresilience.dev/policy=agents")
	check.NoError(t, check.Equal(len(f.getPod("agent").Spec.InitContainers), 0))
}

func TestInjection_PassesRestrictedSecurityAndQuota(t *testing.T) {
	f := newFixture(t)
	f.kubectl("label", "namespace", f.namespace, "pod-security.kubernetes.io/enforce=restricted")
	const limits = `{"limits.cpu": "4", "limits.memory": "1Gi", "requests.cpu": "4", "requests.memory": "1Gi"}`
	f.apply(formatPolicy(keyedSpec) + "\n---\n{apiVersion: v1, kind: ResourceQuota, metadata: {name: quota}, spec: {hard: " + limits + "}}")
	// This is the controller manager's job.
	f.kubectl("patch", "resourcequota", "quota", "--subresource=status", "-p",
		`{"status": {"hard": `+limits+`, "used": {"limits.cpu": "0", "limits.memory": "0", "requests.cpu": "0", "requests.memory": "0"}}}`)

	restricted := strings.Replace(formatPod("agent", annotated), "image: agent", `image: agent, securityContext: {runAsNonRoot: true,
    allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}`, 1)
	for manifest, rejection := range map[string]string{formatPod("agent", annotated): "PodSecurity", restricted: "failed quota"} {
		f.waitUntil("the namespace's rules", func() error {
			output, _ := f.tryApply(manifest, "--dry-run=server")
			return check.Contains(output, rejection)
		})
	}
	f.apply(strings.Replace(restricted, "image: agent", "image: agent, resources: {limits: {cpu: 1, memory: 64Mi}}", 1))
	check.NoError(t, check.Equal(injected.FindSidecar(f.getPod("agent")).SecurityContext.RunAsUser, nil))
}
