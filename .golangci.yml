version: "2"

run:
  timeout: 15m

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign

  exclusions:
    # The errors of Close, Flush, os.Remove and printing may go unchecked.
    presets: [std-error-handling]

  settings:
    nolintlint:
      require-explanation: true
      require-specific: true

    # Imports point one way:
    #   wiring -> api, scheduler, worker -> internal/node -> db, lease, source -> trigger
    # Tests, and the code under test/, may import anything. A pkg matches as a prefix unless it ends in $.
    depguard:
      rules:
        wiring:
          files:
            - $all
            - "!$test"
            - &not-test "!${config-path}/test/**"
            - "!${config-path}/examples/**"
            - &not-cmd "!${config-path}/cmd/**"
            - &not-host "!${config-path}/sdk/host/**"
            - &not-dev "!${config-path}/internal/dev/**"
            - &not-cli "!${config-path}/internal/cli/**"
          deny:
            - {pkg: github.com/belfry/belfry/cmd/, desc: &wiring only wiring imports wiring}
            - {pkg: github.com/belfry/belfry/sdk/host, desc: *wiring}
            - {pkg: github.com/belfry/belfry/internal/dev, desc: *wiring}
            - {pkg: github.com/belfry/belfry/internal/cli$, desc: *wiring}
            - {pkg: github.com/belfry/belfry/internal/cli/, desc: *wiring}
        api:
          files: [$all, "!$test", *not-test, *not-cmd, *not-host, *not-dev, *not-cli, "!${config-path}/api/**"]
          deny:
            - {pkg: github.com/belfry/belfry/api, desc: only wiring imports a role}
        scheduler:
          files: [$all, "!$test", *not-test, *not-cmd, *not-host, *not-dev, *not-cli, "!${config-path}/scheduler/**"]
          deny:
            - {pkg: github.com/belfry/belfry/scheduler, desc: only wiring imports a role}
        worker:
          files: [$all, "!$test", *not-test, *not-cmd, *not-host, *not-dev, *not-cli, "!${config-path}/worker/**"]
          deny:
            - {pkg: github.com/belfry/belfry/worker, desc: only wiring imports a role}
        below-node:
          files: ["${config-path}/db/**", "${config-path}/lease/**", "${config-path}/source/**", "!$test"]
          deny:
            - {pkg: github.com/belfry/belfry/internal/node, desc: "internal/node builds on db, lease and source"}
        trigger:
          files: ["${config-path}/trigger/**", "!$test"]
          list-mode: lax
          allow: [github.com/belfry/belfry/trigger, net/url, net/netip]
          deny:
            - {pkg: github.com/belfry/belfry, desc: trigger imports no other part of Belfry}
            - {pkg: net, desc: &pure trigger does no I/O}
            - {pkg: os, desc: *pure}
            - {pkg: syscall, desc: *pure}
            - {pkg: database, desc: *pure}
        etcd-client:
          files: [$all, "!$test", *not-test, "!${config-path}/lease/**"]
          deny:
            - {pkg: go.etcd.io/etcd/client, desc: &lease only lease talks to etcd}
            - {pkg: go.etcd.io/etcd/api, desc: *lease}
        etcd-server:
          files: [$all, "!$test", *not-test, "!${config-path}/internal/localetcd/**"]
          deny:
            - {pkg: go.etcd.io/etcd/server, desc: only internal/localetcd embeds etcd}
        postgres:
          files: [$all, "!$test", *not-test, "!${config-path}/db/**", "!${config-path}/internal/localpg/**"]
          deny:
            - {pkg: github.com/jackc/pgx, desc: &db only db talks to Postgres}
            - {pkg: github.com/pressly/goose, desc: *db}
