{{/*
The chart contains no manifests of its own: base/ is the kustomize base, and the templates apply values to it.
This gives one of its files, moved to the release's namespace. It takes (list $ PATH).
*/}}
{{- define "llm-resilience.base" -}}
{{- $root := first . -}}
{{- required (printf "base/%s is missing from the chart" (last .)) ($root.Files.Get (print "base/" (last .))) | replace "llm-resilience-system" $root.Release.Namespace -}}
{{- end -}}

{{/*
A ClusterRoleBinding of the base, or if the namespaces are limited a RoleBinding in each. It takes (list $ PATH).
*/}}
{{- define "llm-resilience.binding" -}}
{{- $binding := include "llm-resilience.base" . | fromYaml -}}
{{- range (first .).Values.namespaces }}
---
{{ mergeOverwrite $binding (dict "kind" "RoleBinding" "metadata" (dict "namespace" .)) | toYaml }}
{{- else }}
---
{{ toYaml $binding }}
{{- end }}
{{- end -}}
