apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: llm-resilience-sidecars
  namespace: llm-resilience-system
spec:
  namespaceSelector:
    any: true
  selector:
    matchExpressions:
      - {key: llmresilience.dev/policy, operator: Exists}
  podMetricsEndpoints:
    - port: llmrp-admin
      relabelings:
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_label_llmresilience_dev_policy]
          targetLabel: policy
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: llm-resilience-manager
  namespace: llm-resilience-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: llm-resilience
  podMetricsEndpoints:
    - port: metrics
