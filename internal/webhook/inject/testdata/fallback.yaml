# Only the intercepted SDK is redirected, and the keys are mounted in the sidecar alone.
apiVersion: llmresilience.dev/v1alpha1
kind: LLMResiliencePolicy
metadata: {name: agents}
spec:
  providers:
    - {name: anthropic, type: Anthropic}
    - {name: openai, type: OpenAI, auth: {apiKeySecretRef: {name: llm-keys, key: openai}}}
    - name: local
      type: OpenAICompatible
      baseURL: https://llm.test/v1
      auth: {apiKeySecretRef: {name: llm-keys, key: local}}
      caBundle: {configMapKeyRef: {name: corp-ca, key: ca.crt}}
  intercept: [anthropic]
---
apiVersion: v1
kind: Pod
metadata:
  name: agent
  annotations: {llmresilience.dev/policy: agents}
spec:
  containers:
    - name: agent
      image: agent
      env:
        - {name: ANTHROPIC_API_KEY, valueFrom: {secretKeyRef: {name: app, key: anthropic}}}
