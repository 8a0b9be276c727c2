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
      # What these wrap is a test's body, not a helper.
      - linters: [thelper]
        source: \b(onFakeClock|confined|everywhere|on)\(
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
