# Optional. It needs the Prometheus Operator's CRDs, and Grafana's dashboard sidecar.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: llm-resilience-system
resources:
  - podmonitor.yaml
  - prometheusrule.yaml
configMapGenerator:
  - name: llm-resilience-dashboard
    files: [llm-resilience.json=dashboard.json]
    options:
      disableNameSuffixHash: true
      labels:
        grafana_dashboard: "1"
