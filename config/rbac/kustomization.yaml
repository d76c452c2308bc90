apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - manager.yaml
  - serving.yaml
  - serving-binding.yaml
  - pod-toucher.yaml
  - pod-toucher-binding.yaml
  - confinement.yaml
  - config-guard.yaml
  - users.yaml
