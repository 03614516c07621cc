version: "2"
run:
  timeout: 20m
linters:
  default: standard
  enable:
  - bodyclose
  - copyloopvar
  - depguard
  - errorlint
  - forbidigo
  - funlen
  - ginkgolinter
  - gocritic
  - misspell
  - nilerr
  - nolintlint
  - revive
  - unconvert
  - unparam
  settings:
    depguard:
      rules:
        pkg-is-pure:
          files: ["${base-path}/pkg/**", "!$test"]
          deny:
          - {pkg: k8s.io/client-go, desc: pkg/ has no client}
          - {pkg: sigs.k8s.io/controller-runtime, desc: pkg/ has no client}
          - {pkg: github.com/poolpatch/poolpatch/internal, desc: imports point from internal to pkg}
        no-fake-client:
          deny:
          - {pkg: sigs.k8s.io/controller-runtime/pkg/client/fake, desc: test against a real API server}
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    forbidigo:
      forbid:
      - {pattern: ^time\.Sleep$, msg: wait for a condition}
    funlen: {lines: 60, statements: -1}
    staticcheck:
      dot-import-whitelist: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega]
  exclusions:
    rules:
    - {path: _test\.go, linters: [funlen, unparam]}
    - {path: _test\.go, text: dot-imports}
    - {source: '^\s*defer .*\.Close\(\)$', linters: [errcheck]}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/poolpatch/poolpatch]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
