{{- /* A template, so that upgrades update it. Kept on uninstall, as deleting it would delete every policy and its ConfigMap. */}}
{{- $crd := include "llm-resilience.base" (list $ "crd/bases/llmresilience.dev_llmresiliencepolicies.yaml") | fromYaml }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{ toYaml $crd }}
