package webhook

import (
	"context"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/llm-resilience/operator/api/v1alpha1"
	"github.com/llm-resilience/operator/internal/webhook/patch"
)

// copyMarkerAnnotation, on a pod template, repeats the policy annotation while that is a copy of the workload's.
const copyMarkerAnnotation = v1alpha1.Group + "/copied-policy"

// copyAnnotation keeps a pod template's policy annotation in sync with its workload's.
func copyAnnotation(_ context.Context, request admission.Request, object, old *workload) admission.Response {
	template, pointer := object.getTemplate()
	annotations := pointer + "/metadata/annotations"
	desired, annotated := object.Annotations[v1alpha1.PolicyAnnotation]
	_, wasAnnotated := old.Annotations[v1alpha1.PolicyAnnotation]
	current, inTemplate := template.Annotations[v1alpha1.PolicyAnnotation]
	marker, marked := template.Annotations[copyMarkerAnnotation]
	isCopy := inTemplate && marked && marker == current && !object.manifestAnnotatesTemplate()

	var changes patch.Patch
	var warnings []string
	switch {
	case annotated && (!inTemplate || current != desired):
		if err := checkPolicyName(desired); err != nil {
			return admission.Denied(err.Error())
		}
		if inTemplate && !isCopy {
			return admission.Denied(fmt.Sprintf("annotation %s is %q on the %s but %.80q on its pod template: remove one of them",
				v1alpha1.PolicyAnnotation, desired, request.Kind.Kind, current))
		}
		if !gjson.GetBytes(request.Object.Raw, strings.ReplaceAll(pointer[1:], "/", ".")+".metadata").IsObject() {
			changes.AddObject(pointer + "/metadata")
		}
		changes.SetKeys(annotations, template.Annotations, v1alpha1.PolicyAnnotation, desired, copyMarkerAnnotation, desired)

	// Only a removal counts: a CronJob's Jobs are created with the copy and without the original.
	case !annotated && wasAnnotated && marked:
		changes.RemoveKey(annotations, copyMarkerAnnotation)
		if isCopy {
			changes.RemoveKey(annotations, v1alpha1.PolicyAnnotation)
			warnings = append(warnings, fmt.Sprintf("new pods of this %s no longer follow the policy %q, and will call their providers directly", request.Kind.Kind, current))
		}
	}
	return admission.Patched("", changes...).WithWarnings(warnings...)
}
