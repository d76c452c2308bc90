apiVersion: v2
name: llm-resilience
description: Keeps LLM agents working when their providers don't, with retries, circuit breakers and fallbacks in a sidecar.
type: application
# A release stamps both versions.
version: 0.0.0-dev
appVersion: dev
kubeVersion: ">=1.30.0-0"
keywords: [llm, resilience, operator, sidecar]
