package webhook

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/llm-resilience/operator/api/v1alpha1"
	"github.com/llm-resilience/operator/internal/webhook/inject"
)

// warnAboutWorkload returns, as warnings, the errors that would otherwise show only in the events of
// the controller that creates the workload's pods. It never rejects: the policy may be next in the
// same apply.
func (w *webhooks) warnAboutWorkload(ctx context.Context, request admission.Request, object, _ *workload) admission.Response {
	template, _ := object.getTemplate()
	warnings := checkAnnotations(object, template)
	if _, annotated := template.Annotations[v1alpha1.PolicyAnnotation]; !annotated {
		if _, onWorkload := object.Annotations[v1alpha1.PolicyAnnotation]; onWorkload && request.Kind.Kind == "Job" {
			warnings = append(warnings, "a Job's pod template cannot change: recreate the Job with the annotation "+v1alpha1.PolicyAnnotation)
		}
		return admission.Allowed("").WithWarnings(warnings...)
	}
	result, err := w.inject(ctx, request.Namespace, &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec})
	if err != nil {
		// A warning is one line.
		warnings = append(warnings, "its pods will be rejected: "+strings.Join(strings.Fields(err.Error()), " "))
	}
	return admission.Allowed("").WithWarnings(append(warnings, result.Warnings...)...)
}

// checkAnnotations returns a warning for each of the operator's annotations that is misplaced or unknown.
func checkAnnotations(object *workload, template *corev1.PodTemplateSpec) (warnings []string) {
	for _, key := range inject.Annotations {
		if _, misplaced := object.Annotations[key]; misplaced {
			warnings = append(warnings, fmt.Sprintf("annotation %s has no effect here: move it to the pod template", key))
		}
	}
	known := append([]string{v1alpha1.PolicyAnnotation}, inject.Annotations...)
	for _, annotations := range []map[string]string{object.Annotations, template.Annotations} {
		for _, key := range slices.Sorted(maps.Keys(annotations)) {
			if strings.HasPrefix(key, v1alpha1.Group+"/") && key != copyMarkerAnnotation && !slices.Contains(known, key) {
				warnings = append(warnings, fmt.Sprintf("annotation %s is unknown: choose from %s", key, strings.Join(known, ", ")))
			}
		}
	}
	return warnings
}
