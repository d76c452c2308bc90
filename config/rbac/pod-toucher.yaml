# Optional: without it a policy edit takes a minute or so to reach pods. confinement.yaml limits it
# to one annotation.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: llm-resilience-pod-toucher
  labels: {app.kubernetes.io/name: llm-resilience}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [patch]}
