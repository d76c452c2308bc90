# The smallest policy: OpenAI calls keep the app's key, and gain retries, metrics and status.
apiVersion: llmresilience.dev/v1alpha1
kind: LLMResiliencePolicy
metadata:
  name: minimal
spec:
  providers:
    - name: openai
      type: OpenAI
