GOLANGCI_LINT_VERSION := 2.12.2
SQLC_VERSION          := 1.31.1
POSTGRES_VERSION      := 18.6
TEMPORAL_VERSION      := 1.7.0

GOLANGCI_LINT := .tools/golangci-lint-$(GOLANGCI_LINT_VERSION)/bin/golangci-lint
SQLC          := .tools/sqlc-$(SQLC_VERSION)/sqlc
POSTGRES      := .tools/postgresql-$(POSTGRES_VERSION)
TEMPORAL      := .tools/temporal-$(TEMPORAL_VERSION)

RELEASE = $(shell git describe --tags --always --dirty 2>/dev/null)
LDFLAGS = -X github.com/belfry/belfry/internal/version.release=$(RELEASE)

# Last, so that programs already on the PATH are preferred.
export PATH := $(PATH):$(CURDIR)/$(POSTGRES)/bin:$(CURDIR)/$(TEMPORAL)/bin

.PHONY: build run test lint generate bench clean postgres temporal

# The four programs, in bin/.
build:
	CGO_ENABLED=0 go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...

# The whole system in one process, with a demo schedule.
run: postgres build
	exec bin/belfry dev --demo

# One package at a time: the fleet tests measure lateness, and need the cores to themselves.
# The first line compiles on every core.
test: postgres temporal
	go build -race ./...
	go test -race -p 1 -timeout 45m ./...
	go -C test/bench test -race ./...

lint: $(GOLANGCI_LINT) $(SQLC)
	go vet ./...
	go -C test/bench vet ./...
	$(GOLANGCI_LINT) run
	cd test/bench && ../../$(GOLANGCI_LINT) run
	$(SQLC) diff -f sql/sqlc.yaml

generate: $(SQLC)
	$(SQLC) generate -f sql/sqlc.yaml

# Belfry beside River. BENCH passes flags: make bench BENCH='-workloads herd -runs 1'
bench: postgres build
	CGO_ENABLED=0 go -C test/bench run . -bin ../../bin -dir ../../.tools/bench $(BENCH)

# Keeps the tools in .tools/ and the data of `make run` in .belfry/.
clean:
	rm -rf bin

postgres:
	@.ci/get-postgres $(POSTGRES_VERSION) $(POSTGRES)

temporal:
	@.ci/get-temporal $(TEMPORAL_VERSION) $(TEMPORAL)

$(GOLANGCI_LINT):
	.ci/get-golangci-lint $(GOLANGCI_LINT_VERSION) .tools/golangci-lint-$(GOLANGCI_LINT_VERSION)

$(SQLC):
	GOBIN="$(CURDIR)/$(@D)" CGO_ENABLED=0 go install github.com/sqlc-dev/sqlc/cmd/sqlc@v$(SQLC_VERSION)
