# Every annotation, in a pod that runs as root and has a long grace period.
apiVersion: llmresilience.dev/v1alpha1
kind: LLMResiliencePolicy
metadata: {name: agents}
spec:
  providers: [{name: openai, type: OpenAI}]
---
apiVersion: v1
kind: Pod
metadata:
  name: agent
  labels: {app: agent}
  annotations:
    llmresilience.dev/policy: agents
    llmresilience.dev/skip-containers: logs, absent
    llmresilience.dev/ports: "{proxy: 19080, admin: 19081}"
    llmresilience.dev/resources: "{requests: {cpu: 2}, limits: {memory: 1Gi}}"
spec:
  terminationGracePeriodSeconds: 600
  securityContext: {runAsUser: 0}
  containers:
    - {name: agent, image: agent, ports: [{containerPort: 18080}]}
    - {name: logs, image: logs}
  volumes: [{name: scratch, emptyDir: {}}]
