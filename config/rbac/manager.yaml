# The manager's account, and the rights that it needs whichever namespaces it serves.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: llm-resilience-manager
  namespace: llm-resilience-system
  labels: {app.kubernetes.io/name: llm-resilience}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: llm-resilience-manager
  namespace: llm-resilience-system
  labels: {app.kubernetes.io/name: llm-resilience}
rules:
  # RBAC cannot limit create to a name.
  - {apiGroups: [""], resources: [secrets, events], verbs: [create]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [llm-resilience-webhook-ca], verbs: [get, update]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [llm-resilience-manager], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: llm-resilience-manager
  namespace: llm-resilience-system
  labels: {app.kubernetes.io/name: llm-resilience}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: llm-resilience-manager}
subjects:
  - {kind: ServiceAccount, name: llm-resilience-manager, namespace: llm-resilience-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: llm-resilience-webhook
  labels: {app.kubernetes.io/name: llm-resilience}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [llm-resilience-webhook]
    verbs: [get, patch]
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: llm-resilience-webhook
  labels: {app.kubernetes.io/name: llm-resilience}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: llm-resilience-webhook}
subjects:
  - {kind: ServiceAccount, name: llm-resilience-manager, namespace: llm-resilience-system}
