package main

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/llm-resilience/operator/api/v1alpha1"
)

const (
	podsPerPolicy        = 5
	policiesPerNamespace = 10
	variablesPerPod      = 20
)

// newObjectMeta names the i-th policy, and its Secret and Deployment.
func newObjectMeta(i int) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: fmt.Sprint("team-", i/policiesPerNamespace), Name: fmt.Sprint("agent-", i)}
}

func newSecret(i int) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: newObjectMeta(i), StringData: map[string]string{"openai": "not-a-key"}}
}

func newPolicy(i int) *v1alpha1.LLMResiliencePolicy {
	return &v1alpha1.LLMResiliencePolicy{ObjectMeta: newObjectMeta(i), Spec: v1alpha1.LLMResiliencePolicySpec{
		Providers: []v1alpha1.Provider{
			{Name: "anthropic", Type: v1alpha1.Anthropic},
			{Name: "openai", Type: v1alpha1.OpenAI, Auth: &v1alpha1.Auth{APIKeySecretRef: v1alpha1.KeyRef{Name: newObjectMeta(i).Name, Key: "openai"}}},
		},
		FallbackChains: []v1alpha1.FallbackChain{{Name: "default", Targets: []v1alpha1.Target{{Provider: "anthropic"}, {Provider: "openai", Model: "gpt-5.4-mini"}}}},
	}}
}

func newDeployment(i int) *appsv1.Deployment {
	pod := newPod(i, "", true)
	return &appsv1.Deployment{ObjectMeta: newObjectMeta(i), Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(podsPerPolicy)),
		Selector: &metav1.LabelSelector{MatchLabels: pod.Labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels, Annotations: pod.Annotations}, Spec: pod.Spec},
	}}
}

func newPod(i int, suffix string, annotated bool) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: newObjectMeta(i), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "agent", Image: "localhost/agent:1"}}}}
	pod.Labels = map[string]string{"app.kubernetes.io/name": pod.Name, "app.kubernetes.io/part-of": pod.Namespace, "pod-template-hash": "7d4b9c8f6d"}
	if annotated {
		pod.Annotations = map[string]string{v1alpha1.PolicyAnnotation: pod.Name}
	}
	pod.Name += "-" + suffix
	for n := range variablesPerPod {
		pod.Spec.Containers[0].Env = append(pod.Spec.Containers[0].Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", n), Value: "a value of an ordinary length"})
	}
	return pod
}
