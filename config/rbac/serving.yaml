# What the manager needs in each namespace that it serves.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: llm-resilience-manager
  labels: {app.kubernetes.io/name: llm-resilience}
rules:
  - {apiGroups: [llmresilience.dev], resources: [llmresiliencepolicies], verbs: [get, list, watch]}
  - {apiGroups: [llmresilience.dev], resources: [llmresiliencepolicies/status], verbs: [update]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
  # To see that a named key exists. It cannot list Secrets.
  - {apiGroups: [""], resources: [secrets], verbs: [get]}
  # To report those that are annotated and have no sidecar.
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [get, list]}
  - {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [get, list]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
