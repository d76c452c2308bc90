package webhook

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/llm-resilience/operator/api/v1alpha1"
)

// workload is what Deployments, StatefulSets, DaemonSets, Jobs and CronJobs have in common.
type workload struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Template    corev1.PodTemplateSpec `json:"template"`
		JobTemplate *workload              `json:"jobTemplate"`
	} `json:"spec"`
}

// getTemplate returns the pod template, and the JSON pointer to it.
func (w *workload) getTemplate() (*corev1.PodTemplateSpec, string) {
	if job := w.Spec.JobTemplate; job != nil {
		return &job.Spec.Template, "/spec/jobTemplate/spec/template"
	}
	return &w.Spec.Template, "/spec/template"
}

// manifestAnnotatesTemplate reports whether the manifest that was last applied has the policy
// annotation on its template. The object cannot tell: a copy that its owner has since written
// out looks just the same.
func (w *workload) manifestAnnotatesTemplate() bool {
	var applied workload
	if json.Unmarshal([]byte(w.Annotations[corev1.LastAppliedConfigAnnotation]), &applied) == nil {
		if template, _ := applied.getTemplate(); template.Annotations[v1alpha1.PolicyAnnotation] != "" {
			return true
		}
	}
	_, pointer := w.getTemplate()
	field := strings.ReplaceAll(pointer+"/metadata/annotations/", "/", ".f:")[1:] + gjson.Escape(v1alpha1.PolicyAnnotation)
	return slices.ContainsFunc(w.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Operation == metav1.ManagedFieldsOperationApply && entry.FieldsV1 != nil && gjson.GetBytes(entry.FieldsV1.GetRawBytes(), field).Exists()
	})
}
