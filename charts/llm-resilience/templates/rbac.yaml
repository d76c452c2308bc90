{{- range list "manager" "serving" "confinement" "config-guard" "users" }}
---
{{ include "llm-resilience.base" (list $ (printf "rbac/%s.yaml" .)) }}
{{- end }}
{{ include "llm-resilience.binding" (list $ "rbac/serving-binding.yaml") }}
{{- if .Values.touchPods }}
---
{{ include "llm-resilience.base" (list $ "rbac/pod-toucher.yaml") }}
{{ include "llm-resilience.binding" (list $ "rbac/pod-toucher-binding.yaml") }}
{{- end }}
