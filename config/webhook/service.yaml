apiVersion: v1
kind: Service
metadata:
  name: llm-resilience-webhook
  namespace: llm-resilience-system
  labels: {app.kubernetes.io/name: llm-resilience}
spec:
  selector: {app.kubernetes.io/name: llm-resilience}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
