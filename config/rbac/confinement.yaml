# RBAC grants whole objects. This narrows the manager's writes to what it has to change.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: llm-resilience-confinement
  labels: {app.kubernetes.io/name: llm-resilience}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE]}
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE]}
      - apiGroups: [admissionregistration.k8s.io]
        apiVersions: [v1]
        resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
        operations: [UPDATE]
  matchConditions:
    - name: by-the-manager
      expression: request.userInfo.username == 'system:serviceaccount:llm-resilience-system:llm-resilience-manager'
  variables:
    - {name: after, expression: dyn(object)}
    - {name: before, expression: dyn(oldObject)}
    - {name: annotations, expression: "variables.after.metadata.?annotations.orValue({})"}
    - {name: oldAnnotations, expression: "variables.before.metadata.?annotations.orValue({})"}
  validations:
    - message: the manager may change only the annotation llmresilience.dev/touched, and only in an injected pod
      reason: Forbidden
      expression: |-
        request.resource.resource != 'pods' ||
        'llmresilience.dev/policy' in variables.before.metadata.?labels.orValue({}) &&
        variables.after.spec == variables.before.spec &&
        variables.after.metadata.?labels == variables.before.metadata.?labels &&
        variables.after.metadata.?finalizers == variables.before.metadata.?finalizers &&
        variables.after.metadata.?ownerReferences == variables.before.metadata.?ownerReferences &&
        variables.oldAnnotations.all(key, key in variables.annotations) &&
        variables.annotations.all(key, key == 'llmresilience.dev/touched' ||
          key in variables.oldAnnotations && variables.annotations[key] == variables.oldAnnotations[key])
    - message: the manager may write only the ConfigMaps whose names begin with llmrp-
      reason: Forbidden
      expression: request.resource.resource != 'configmaps' || variables.after.metadata.name.startsWith('llmrp-')
    - message: the manager may change only the caBundle of its webhooks
      reason: Forbidden
      expression: |-
        request.resource.group != 'admissionregistration.k8s.io' ||
        variables.after.webhooks.map(w, [dyn(w.name), dyn(w.?rules), dyn(w.?matchConditions), dyn(w.?namespaceSelector),
          dyn(w.?objectSelector), dyn(w.failurePolicy), dyn(w.clientConfig.?service), dyn(w.clientConfig.?url)]) ==
        variables.before.webhooks.map(w, [dyn(w.name), dyn(w.?rules), dyn(w.?matchConditions), dyn(w.?namespaceSelector),
          dyn(w.?objectSelector), dyn(w.failurePolicy), dyn(w.clientConfig.?service), dyn(w.clientConfig.?url)])
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: llm-resilience-confinement
  labels: {app.kubernetes.io/name: llm-resilience}
spec:
  policyName: llm-resilience-confinement
  validationActions: [Deny]
