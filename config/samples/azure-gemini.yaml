# An app on Azure OpenAI falls back to a second region, and then to Gemini.
apiVersion: llmresilience.dev/v1alpha1
kind: LLMResiliencePolicy
metadata:
  name: azure-gemini
spec:
  providers:
    - name: azure-east
      type: AzureOpenAI
      baseURL: https://my-resource-east.openai.azure.com
    - name: azure-west
      type: AzureOpenAI
      baseURL: https://my-resource-west.openai.azure.com
      auth:
        apiKeySecretRef: {name: llm-keys, key: azure-west}
    - name: gemini
      type: Gemini
      auth:
        apiKeySecretRef: {name: llm-keys, key: gemini}
  fallbackChains:
    - name: default
      targets:
        - provider: azure-east
        - provider: azure-west
          deployment: chat
        - provider: gemini
          model: gemini-3.8-flash
