apiVersion: v1
kind: Namespace
metadata:
  name: llm-resilience-system
  labels:
    app.kubernetes.io/name: llm-resilience
    pod-security.kubernetes.io/enforce: restricted
