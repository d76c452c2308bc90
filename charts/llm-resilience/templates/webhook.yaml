{{ include "llm-resilience.base" (list $ "webhook/service.yaml") }}
{{- range list "mutating" "validating" }}
{{- $configuration := include "llm-resilience.base" (list $ (printf "webhook/%s.yaml" .)) | fromYaml }}
{{- range $configuration.webhooks }}
{{- if and .namespaceSelector $.Values.namespaces }}
{{- $served := dict "key" "kubernetes.io/metadata.name" "operator" "In" "values" $.Values.namespaces }}
{{- $_ := set .namespaceSelector "matchExpressions" (append .namespaceSelector.matchExpressions $served) }}
{{- end }}
{{- end }}
---
{{ toYaml $configuration }}
{{- end }}
