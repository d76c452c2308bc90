# OPENAI_API_BASE is left out beside Azure, whose LangChain clients would misread it.
apiVersion: llmresilience.dev/v1alpha1
kind: LLMResiliencePolicy
metadata: {name: agents}
spec:
  providers:
    - {name: anthropic, type: Anthropic}
    - {name: openai, type: OpenAI}
    - {name: azure, type: AzureOpenAI, baseURL: "https://azure.test"}
    - {name: gemini, type: Gemini}
---
apiVersion: v1
kind: Pod
metadata:
  name: agent
  annotations: {llmresilience.dev/policy: agents}
spec:
  containers: [{name: agent, image: agent}]
