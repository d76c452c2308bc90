# Fields that are newer than this build survive.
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
  invented: pod
  initContainers: [{name: warm-up, image: agent, invented: init}]
  containers:
    - {name: agent, image: agent, invented: container, env: [{name: A, value: a, invented: variable}]}
  volumes: [{name: scratch, invented: {kind: volume}}]
