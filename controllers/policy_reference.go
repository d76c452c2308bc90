package controllers

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/llm-resilience/operator/api/v1alpha1"
	"github.com/llm-resilience/operator/internal/injected"
)

var unfinishedPods = fields.AndSelectors(
	fields.OneTermNotEqualSelector("status.phase", string(corev1.PodSucceeded)),
	fields.OneTermNotEqualSelector("status.phase", string(corev1.PodFailed)),
)

// policyReference is an annotated workload or pod, which is expected to have a pod with a sidecar.
type policyReference struct {
	policy client.ObjectKey
	kind   reflect.Type
	name   string
	// pods selects the pods that would satisfy the reference.
	pods labels.Selector
}

func (c policyReference) String() string { return c.kind.Name() + "/" + c.name }

func (c policyReference) isSatisfiedBy(pod corev1.Pod) bool {
	return c.pods.Matches(labels.Set(pod.Labels)) && injected.FindSidecar(&pod) != nil
}

// isCurrent reports whether the object still references the policy.
func (c policyReference) isCurrent(ctx context.Context, apiReader client.Reader) (bool, error) {
	object := reflect.New(c.kind).Interface().(client.Object)
	if err := apiReader.Get(ctx, client.ObjectKey{Namespace: c.policy.Namespace, Name: c.name}, object); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	current, ok := getPolicyReference(object)
	return ok && current.policy == c.policy, nil
}

// getPolicyReference accepts a workload, a pod, or the metadata of a pod.
func getPolicyReference(object client.Object) (policyReference, bool) {
	ownPolicy := object.GetAnnotations()[v1alpha1.PolicyAnnotation]
	kind := reflect.TypeOf(object).Elem()
	var (
		template    corev1.PodTemplateSpec
		selector    *metav1.LabelSelector
		expectsPods bool
	)
	switch o := object.(type) {
	case *appsv1.Deployment:
		template, selector, expectsPods = o.Spec.Template, o.Spec.Selector, ptr.Deref(o.Spec.Replicas, 1) > 0
	case *appsv1.StatefulSet:
		template, selector, expectsPods = o.Spec.Template, o.Spec.Selector, ptr.Deref(o.Spec.Replicas, 1) > 0
	case *appsv1.DaemonSet:
		template, selector, expectsPods = o.Spec.Template, o.Spec.Selector, o.Status.DesiredNumberScheduled > 0
	case *batchv1.Job:
		template, selector, expectsPods = o.Spec.Template, o.Spec.Selector, !ptr.Deref(o.Spec.Suspend, false) && !isJobFinished(o)
	case *batchv1.CronJob:
		// It has no pods of its own, and is reported only if the annotation was never copied.
		expectsPods = o.Spec.JobTemplate.Spec.Template.Annotations[v1alpha1.PolicyAnnotation] != ownPolicy
	case *corev1.Pod:
		expectsPods = injected.FindSidecar(o) == nil && unfinishedPods.Matches(fields.Set{"status.phase": string(o.Status.Phase)})
	case *metav1.PartialObjectMetadata:
		kind, expectsPods = reflect.TypeFor[corev1.Pod](), true
	}
	policy := cmp.Or(ownPolicy, template.Annotations[v1alpha1.PolicyAnnotation])
	if policy == "" || !expectsPods || object.GetDeletionTimestamp() != nil {
		return policyReference{}, false
	}
	// A nil selector selects nothing.
	pods, err := metav1.LabelSelectorAsSelector(selector)
	return policyReference{client.ObjectKey{Namespace: object.GetNamespace(), Name: policy}, kind, object.GetName(), pods}, err == nil
}

func isJobFinished(job *batchv1.Job) bool {
	return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue
	})
}
