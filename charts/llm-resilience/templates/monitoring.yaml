{{- $monitoring := .Values.monitoring }}
{{- $objects := list }}
{{- range $switch, $file := dict "podMonitor" "podmonitor.yaml" "prometheusRule" "prometheusrule.yaml" }}
{{- if (get $monitoring $switch).enabled }}
{{- range include "llm-resilience.base" (list $ (print "monitoring/" $file)) | splitList "\n---\n" }}
{{- $objects = append $objects (fromYaml .) }}
{{- end }}
{{- end }}
{{- end }}

{{- if $monitoring.dashboard.enabled }}
{{- $metadata := dict "name" "llm-resilience-dashboard" "namespace" .Release.Namespace "labels" (dict "grafana_dashboard" "1") }}
{{- $data := dict "llm-resilience.json" (include "llm-resilience.base" (list $ "monitoring/dashboard.json")) }}
{{- $objects = append $objects (dict "apiVersion" "v1" "kind" "ConfigMap" "metadata" $metadata "data" $data) }}
{{- end }}

{{- range $object := $objects }}
{{- with $monitoring.labels }}{{ $_ := mergeOverwrite $object.metadata (dict "labels" (deepCopy .)) }}{{ end }}
---
{{ toYaml $object }}
{{- end }}
