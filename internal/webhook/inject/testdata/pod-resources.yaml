# The default resources adapt to the pod-level ones.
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
  annotations: {llmresilience.dev/policy: agents}
spec:
  resources: {limits: {cpu: 500m, memory: 128Mi}, requests: {memory: 64Mi}}
  containers: [{name: agent, image: agent, resources: {requests: {cpu: 100m, memory: 64Mi}}}]
