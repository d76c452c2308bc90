// Package v1alpha1 is the llmresilience.dev/v1alpha1 API.
//
// The comments on fields are the manual: they become the output of kubectl explain and the tables
// of docs/policy.md. Defaults and the rules that span fields are in package policy.
//
// +kubebuilder:object:generate=true
// +groupName=llmresilience.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The names of the API.
const (
	Group    = "llmresilience.dev"
	Kind     = "LLMResiliencePolicy"
	Resource = "llmresiliencepolicies"
)

var (
	// GroupVersion identifies this API.
	GroupVersion = schema.GroupVersion{Group: Group, Version: "v1alpha1"}

	// SchemeBuilder registers this API's types.
	SchemeBuilder = runtime.NewSchemeBuilder(func(scheme *runtime.Scheme) error {
		scheme.AddKnownTypes(GroupVersion, &LLMResiliencePolicy{}, &LLMResiliencePolicyList{})
		metav1.AddToGroupVersion(scheme, GroupVersion)
		return nil
	})

	// AddToScheme adds this API's types to a scheme.
	AddToScheme = SchemeBuilder.AddToScheme
)
