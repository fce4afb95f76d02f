version: "2"
linters:
  default: standard
  enable: [errorlint, gocritic, lll, misspell, nilerr, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    lll:
      line-length: 120
      tab-width: 4
    misspell:
      ignore-rules: [spelt]
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [lll] # a struct tag cannot be wrapped
        source: '`.*help:".*`$'
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
