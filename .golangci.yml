version: "2"
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gochecknoinits, misspell, nolintlint, rowserrcheck, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
  settings:
    # Imports point down the list in docs/architecture.md.
    depguard:
      rules:
        below-cli:
          files: ["**/internal/**", "!**/internal/cli/**"]
          deny: [{pkg: agentv/internal/cli}]
        below-web:
          files: ["**/internal/**", "!**/internal/{cli,web}/**"]
          deny: [{pkg: agentv/internal/web}]
        below-app:
          files: ["**/internal/**", "!**/internal/{cli,web,app}/**"]
          deny: [{pkg: agentv/internal/app}]
        below-worker:
          files: ["**/internal/**", "!**/internal/{cli,web,app,worker}/**"]
          deny: [{pkg: agentv/internal/worker}]
        below-insight:
          files: ["**/internal/**", "!**/internal/{cli,web,app,worker,insight}/**"]
          deny: [{pkg: agentv/internal/insight}]
        below-eval:
          files: ["**/internal/**", "!**/internal/{cli,web,app,worker,insight,eval}/**"]
          deny: [{pkg: agentv/internal/eval}]
        beside-inspection:
          files: ["**/internal/**", "!**/internal/{cli,web,app,worker,insight,inspection}/**"]
          deny: [{pkg: agentv/internal/inspection}]
        below-record:
          files: ["**/internal/{llm,plugin,config,httpclient,httpserver,schema,document,value}/**", "!$test"]
          deny: [{pkg: agentv/internal/record}]
        tests-only:
          files: ["**/internal/**", "**/cmd/**", "!$test", "!**/internal/testkit/**"]
          deny: [{pkg: agentv/internal/testkit}]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [agentv]
