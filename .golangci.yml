version: "2"

run:
  build-tags: [agents, e2e, sdks, scale, soak]

linters:
  default: standard
  enable:
    - asasalint
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exptostd
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - intrange
    - makezero
    - mirror
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - predeclared
    - reassign
    - revive
    - sloglint
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        api:
          files: ["**/api/**", "!$test"]
          allow: [$gostd, k8s.io/apimachinery]
        sidecar:
          files: ["**/internal/sidecar/**", "**/internal/policy/**", "**/cmd/sidecar/**", "!$test"]
          deny:
            - {pkg: k8s.io/client-go, desc: the sidecar never talks to Kubernetes}
            - {pkg: sigs.k8s.io/controller-runtime, desc: the sidecar never talks to Kubernetes}
        product:
          files: ["**/cmd/**", "**/controllers/**", "**/internal/**", "!**/test/**", "!$test"]
          deny:
            - {pkg: github.com/llm-resilience/operator/test, desc: test support stays out of the product}
    gocognit:
      min-complexity: 30
    govet:
      enable: [nilness, unusedwrite]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      # Test helpers hand responses on, which bodyclose cannot follow.
      - {path: (^test/|_test\.go$), linters: [bodyclose]}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/llm-resilience/operator]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
