# A starting point for an agent on Claude: default settings, and one fallback of another vendor.
# There is no last resort, so the agent gets an error when both providers fail.
#
# The fallback's key comes from a Secret:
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
  # The app keeps its own Anthropic key. Its own calls to OpenAI, if any, bypass the sidecar.
  intercept: [anthropic]
  fallbackChains:
    - name: default
      targets:
        - provider: anthropic # the model that the app requested
        - provider: openai
          model: gpt-5.4-mini
