# A sidecar sends its keys wherever its ConfigMap says, so to write one is to read them.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: llm-resilience-config-guard
  labels: {app.kubernetes.io/name: llm-resilience}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE]}
  matchConditions:
    - name: read-by-sidecars
      expression: object.metadata.name.startsWith('llmrp-')
    - name: new-content
      expression: oldObject == null || object.?data != oldObject.?data || object.?binaryData != oldObject.?binaryData
  validations:
    - message: a ConfigMap named llmrp-* decides where keys are sent, so its writer must be allowed to get the namespace's Secrets; edit the LLMResiliencePolicy instead
      reason: Forbidden
      expression: authorizer.group('').resource('secrets').namespace(request.namespace).check('get').allowed()
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: llm-resilience-config-guard
  labels: {app.kubernetes.io/name: llm-resilience}
spec:
  policyName: llm-resilience-config-guard
  validationActions: [Deny]
