apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: llm-resilience-manager
  labels: {app.kubernetes.io/name: llm-resilience}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: llm-resilience-manager}
subjects:
  - {kind: ServiceAccount, name: llm-resilience-manager, namespace: llm-resilience-system}
