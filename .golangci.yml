version: "2"

run:
  tests: true

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - makezero
    - nilnesserr
    - nosprintfhostport
    - reassign
    - unconvert
    - wastedassign
  exclusions:
    presets:
      # Errors from Close, Flush and printing to a terminal.
      - std-error-handling

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
