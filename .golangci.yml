version: "2"

run:
  allow-parallel-runners: true
  build-tags: [validate]

linters:
  default: standard
  enable: [errorlint, forbidigo, gocritic, misspell, nolintlint, revive, unconvert, unparam]
  settings:
    forbidigo:
      forbid:
        - pattern: ^(t|b|tb)\.Skip
          msg: a test that lacks a tool says so through internal/testkit/need
    gocritic:
      # Physicists write U, X and N.
      disabled-checks: [captLocal]
    # misspell has no locale here, so it takes British and American spelling.
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
