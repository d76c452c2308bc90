apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: llm-resilience-manager
  namespace: llm-resilience-system
  labels: {app.kubernetes.io/name: llm-resilience}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: llm-resilience}
