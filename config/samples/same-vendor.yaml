# A cheaper model of the same vendor. It uses the app's own key, so no Secret is needed.
apiVersion: llmresilience.dev/v1alpha1
kind: LLMResiliencePolicy
metadata:
  name: same-vendor
spec:
  providers:
    - name: anthropic
      type: Anthropic
  fallbackChains:
    - name: premium
      match:
        models: ["claude-opus-*", "claude-sonnet-*"]
      # Another model would get the same rejected key or exhausted quota.
      fallbackOn:
        drop: [Auth, Quota]
      targets:
        - provider: anthropic
        - provider: anthropic
          model: claude-haiku-4-5
