# A vLLM server behind a private CA, with OpenAI for when it is down or warming up.
apiVersion: llmresilience.dev/v1alpha1
kind: LLMResiliencePolicy
metadata:
  name: self-hosted
spec:
  providers:
    - name: vllm
      type: OpenAICompatible
      baseURL: https://vllm.ml.svc:8443/v1
      caBundle:
        configMapKeyRef: {name: corp-ca, key: ca.crt}
      headers:
        - {name: X-Team, value: research}
    - name: openai
      type: OpenAI
      auth:
        apiKeySecretRef: {name: llm-keys, key: openai}
  errorRules:
    - providers: [vllm]
      statusCodes: [400]
      messageContains: warming up
      class: Overloaded
  fallbackChains:
    - name: default
      targets:
        - provider: vllm
          timeouts:
            firstToken: 10s
        - provider: openai
          model: gpt-5.4-mini
          maxOutputTokens: 16384
          requestBody:
            set: {service_tier: priority}
            remove: [top_k, repetition_penalty] # vLLM's own parameters
