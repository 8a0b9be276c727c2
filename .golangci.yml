version: "2"
linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - gocritic
    - intrange
    - modernize
    - nolintlint
    - revive
    - thelper
    - unconvert
    - unparam
    - usetesting
  settings:
    thelper:
      tb:
        name: false
  exclusions:
    presets:
      - std-error-handling
    rules:
      # What onFakeClock wraps is a test's body, not a helper.
      - linters: [thelper]
        source: onFakeClock\(
formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/assay/assay
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
