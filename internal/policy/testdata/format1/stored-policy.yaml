apiVersion: llmresilience.dev/v1alpha1
kind: LLMResiliencePolicy
metadata:
  creationTimestamp: "2026-01-01T00:00:00Z"
  generation: 2
  name: every-field
  namespace: default
  resourceVersion: "217"
spec:
  providers:
    - {name: anthropic, type: Anthropic}
    - {name: openai, type: OpenAI, auth: {apiKeySecretRef: {name: llm-keys, key: openai}}}
    - {name: gemini, type: Gemini, auth: {apiKeySecretRef: {name: llm-keys, key: gemini}}}
    - name: azure
      type: AzureOpenAI
      baseURL: https://my-resource.openai.azure.com/
      auth: {apiKeySecretRef: {name: llm-keys, key: azure}}
    - name: local
      type: OpenAICompatible
      baseURL: https://vllm.ml.svc:8443/v1
      caBundle: {configMapKeyRef: {name: corp-ca, key: ca.crt}}
      headers: [{name: X-Team, value: research}]
  intercept: [anthropic, openai]
  retry: {maxAttempts: 4, baseDelay: 500ms, maxDelay: 20s, jitterPercent: 0}
  circuitBreaker: {failureThreshold: 7, recoveryTime: 90s}
  timeouts: {completion: 30s, embedding: 10s, firstToken: 15s, streamIdle: 60s, total: 10m}
  streaming: {mode: Buffered}
  errorRules:
    - {providers: [local], statusCodes: [400], messageContains: warming up, class: Overloaded}
  fallbackChains:
    - name: default
      match: {providers: [anthropic], models: ["claude-*"], operation: Completion}
      fallbackOn: {add: [ContentPolicy], drop: [Auth]}
      targets:
        - provider: anthropic
        - provider: openai
          model: gpt-4o-mini
          maxOutputTokens: 16384
          requestBody:
            set: {service_tier: priority, seed: 9007199254740993, metadata: {b: "1", a: "2"}}
            remove: [temperature]
          timeouts: {completion: 20s, firstToken: 5s}
        - {provider: azure, deployment: chat}
        - {provider: gemini, model: gemini-2.5-flash}
      lastResort:
        cachedResponse: {maxAge: 1h}
        staticResponse: {text: The assistant is unavailable.}
    - name: vectors
      match: {operation: Embedding}
      targets: [{provider: openai}, {provider: local}]
  drill: {provider: anthropic, class: RateLimit, percent: 25, until: "2026-01-01T01:00:00+01:00"}
status:
  observedGeneration: 2
  revision: 0123456789ab
  pods: {injected: 3, current: 3, withTraffic: 2}
  conditions:
    - {type: Ready, status: "True", reason: Ready, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}
