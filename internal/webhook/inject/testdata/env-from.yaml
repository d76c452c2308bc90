# A base URL or a proxy may hide behind envFrom, and the kubelet finds it for the sidecar.
apiVersion: llmresilience.dev/v1alpha1
kind: LLMResiliencePolicy
metadata: {name: agents}
spec:
  providers: [{name: openai, type: OpenAI}]
---
apiVersion: v1
kind: Pod
metadata:
  name: agent
  annotations: {llmresilience.dev/policy: agents}
spec:
  containers:
    - name: agent
      image: agent
      envFrom:
        - configMapRef: {name: settings}
        - {prefix: OPENAI_, secretRef: {name: openai}}
        - {prefix: DB_, secretRef: {name: database}}
