# The classic set-up, stated in full: retries with backoff, a circuit breaker, timeouts, and a
# chain of the premium model, a cheaper model of another vendor, a cached response and a static one.
#
# The app keeps its own Anthropic key. The fallback's key comes from a Secret:
#   kubectl create secret generic llm-keys --from-literal=openai="$OPENAI_API_KEY"
apiVersion: llmresilience.dev/v1alpha1
kind: LLMResiliencePolicy
metadata:
  name: agents
spec:
  providers:
    - name: anthropic
      type: Anthropic
    - name: openai
      type: OpenAI
      auth:
        apiKeySecretRef: {name: llm-keys, key: openai}
  # The app calls Claude for completions and OpenAI for embeddings.
  intercept: [anthropic, openai]
  retry:
    maxAttempts: 3
    baseDelay: 1s
    maxDelay: 30s
    jitterPercent: 50
  circuitBreaker:
    failureThreshold: 5
    recoveryTime: 60s
  # These are exact. Leave them out if a healthy response can take longer.
  timeouts:
    completion: 30s
    embedding: 10s
  fallbackChains:
    - name: default
      targets:
        - provider: anthropic # the model that the app asked for
        - provider: openai
          model: gpt-5.4-mini
      lastResort:
        cachedResponse:
          maxAge: 1h
        staticResponse:
          text: The assistant is unavailable. Please try again shortly.
