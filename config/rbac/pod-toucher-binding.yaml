apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: llm-resilience-pod-toucher
  labels: {app.kubernetes.io/name: llm-resilience}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: llm-resilience-pod-toucher}
subjects:
  - {kind: ServiceAccount, name: llm-resilience-manager, namespace: llm-resilience-system}
