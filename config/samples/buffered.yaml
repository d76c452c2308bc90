# For an unattended agent: each stream is buffered until it is complete, so even one that is
# interrupted at its last token is retried or failed over.
apiVersion: llmresilience.dev/v1alpha1
kind: LLMResiliencePolicy
metadata:
  name: buffered
spec:
  providers:
    - name: openai
      type: OpenAI
    - name: anthropic
      type: Anthropic
      auth:
        apiKeySecretRef: {name: llm-keys, key: anthropic}
  streaming:
    mode: Buffered
  retry:
    maxAttempts: 5
  timeouts:
    streamIdle: 90s
    total: 20m
  fallbackChains:
    - name: default
      targets:
        - provider: openai
        - provider: anthropic
          model: claude-sonnet-5
