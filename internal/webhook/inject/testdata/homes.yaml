# Each container keeps its original destination. One pointed at the sidecar, or at a second host, is left as it is.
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
  containers:
    - name: planner
      image: agent
      env:
        - {name: OPENAI_BASE_URL, value: "https://one.test/v1"}
        - {name: MODELS_URL, value: $(OPENAI_BASE_URL)/models}
    - name: worker
      image: agent
      env:
        - {name: OPENAI_API_BASE, valueFrom: {configMapKeyRef: {name: settings, key: url}}}
    - name: explicit
      image: agent
      env:
        - {name: OPENAI_BASE_URL, value: "http://localhost:18080/providers/openai"}
    - name: divided
      image: agent
      env:
        - {name: OPENAI_BASE_URL, value: "https://one.test/v1"}
        - {name: OPENAI_API_BASE, value: "https://two.test/v1"}
