version: "2"
run:
  build-tags: [e2e]
  timeout: 20m
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, forbidigo, gocritic, misspell, nilnesserr, noctx, revive, unconvert, unparam, usestdlibvars, usetesting]
  settings:
    misspell:
      locale: ""
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^v1\.(Pod|PersistentVolumeClaim)Interface\.(Delete|DeleteCollection|Evict|EvictV1|EvictV1beta1|Patch|Update|Apply)$
          msg: the controller changes pods and claims only through internal/writer, which asks for the gate's permit
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [forbidigo], path-except: ^pkg/controller/}
      - {linters: [forbidigo], path: _test\.go$}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [quorate.dev]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
