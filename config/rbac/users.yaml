# Adds policies to the built-in roles view, edit and admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: llm-resilience-policy-viewer
  labels:
    app.kubernetes.io/name: llm-resilience
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - {apiGroups: [llmresilience.dev], resources: [llmresiliencepolicies], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: llm-resilience-policy-editor
  labels:
    app.kubernetes.io/name: llm-resilience
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [llmresilience.dev]
    resources: [llmresiliencepolicies]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
