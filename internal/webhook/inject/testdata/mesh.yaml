# The sidecar goes after the mesh and before the user's init containers, which are redirected too.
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
  initContainers:
    - {name: istio-init, image: istio}
    - {name: istio-proxy, image: istio, restartPolicy: Always}
    - {name: warm-up, image: agent}
  containers: [{name: agent, image: agent}]
