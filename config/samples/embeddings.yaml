# One embedding model from two providers. A chain that could mix vectors of different models is rejected.
apiVersion: llmresilience.dev/v1alpha1
kind: LLMResiliencePolicy
metadata:
  name: embeddings
spec:
  providers:
    - name: openai
      type: OpenAI
    - name: azure
      type: AzureOpenAI
      baseURL: https://my-resource.openai.azure.com
      auth:
        apiKeySecretRef: {name: llm-keys, key: azure}
  timeouts:
    embedding: 10s
  fallbackChains:
    - name: small
      match:
        operation: Embedding
        models: [text-embedding-3-small]
      targets:
        - provider: openai
        - provider: azure
          deployment: embedding-small # must be a deployment of the same model
      lastResort:
        cachedResponse:
          maxAge: 24h
