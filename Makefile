GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := $(CURDIR)/.cache/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
FUZZTIME ?= 30s
BASE ?= HEAD
BENCH_FLAGS ?= --workload 'ship/*' --size 20MB
BENCH_OUT ?= $(CURDIR)/out/bench
PEERS_CACHE ?= $(CURDIR)/.cache/peers
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
# Linters that need types would compile the whole collector and Filebeat, which takes minutes.
COLLECTOR_LINT_FLAGS ?= --fast-only

.DEFAULT_GOAL := help
.PHONY: help test lint fuzz bench gobench gate compare sinkcheck calibrate mutants dist

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "%-10s %s\n", $$1, $$2 }' Makefile

test: ## Run the tests
	go test ./...

lint: $(GOLANGCI_LINT) ## Run go vet and golangci-lint on all code, tests included
	go vet ./...
	GOOS=darwin go vet ./...
	"$(GOLANGCI_LINT)" run ./...
	cd bench/peers && go vet ./... && "$(GOLANGCI_LINT)" run ./...
	cd bench/peers/pastbugs && go vet ./... && "$(GOLANGCI_LINT)" run ./...
	cd bench/peers/findings/stores && go vet ./... && "$(GOLANGCI_LINT)" run ./...
	cd bench/peers/otelcol && "$(GOLANGCI_LINT)" run $(COLLECTOR_LINT_FLAGS) ./...
	cd bench/peers/filebeat && "$(GOLANGCI_LINT)" run $(COLLECTOR_LINT_FLAGS) ./...

fuzz: ## Run each fuzz target for FUZZTIME, and list the results
	@status=0; results=; \
	for found in $$(grep -ro --include='*_test.go' '^func Fuzz[A-Za-z0-9_]*' . | sed 's|/[^/]*:func |:|' | sort); do \
		package=$${found%:*}; target=$${found#*:}; result=ok; \
		echo "=== $$package $$target"; \
		go test "$$package" -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 2s || { result=FAIL; status=1; }; \
		results="$$results $$result $$package $$target"; \
	done; \
	echo; printf '%-4s %s %s\n' $$results; exit $$status

# What another shipper loses is a finding, so only bad usage and the reference's own runs fail the target.
bench: ## Measure the reference beside the installed shippers and four other logs (BENCH_FLAGS, BENCH_OUT)
	go build -o .cache/shipwreck ./cmd/shipwreck
	PATH="$(PEERS_CACHE)/bin:$$PATH" .cache/shipwreck bench --peers $(BENCH_FLAGS) --out "$(BENCH_OUT)/shippers"; [ $$? -ne 2 ]
	! grep '^- reference has no figure' "$(BENCH_OUT)/shippers/bench.md"
	.cache/shipwreck bench --workload 'broker/*' --workload 'flow/*' --out "$(BENCH_OUT)/stores"
	cd bench/peers && go run ./logbench -out "$(abspath $(BENCH_OUT))/logs"

gobench: ## Run the Go benchmarks, for benchstat (GOBENCH_FLAGS)
	go test ./bench -run '^$$' -bench Ship $(GOBENCH_FLAGS)
	go test ./faults ./scenarios/check ./scenarios/sink ./reference/... -run '^$$' -bench . -timeout 30m $(GOBENCH_FLAGS)
	go test ./bench/scaling -run '^$$' -bench . -benchtime 1x -timeout 30m $(GOBENCH_FLAGS)
	cd bench/peers && go test -run '^$$' -bench . $(GOBENCH_FLAGS)

gate: ## Hold the reference's counts to their baseline, and time it against a revision (BASE, GATE_FLAGS)
	go run ./bench/cmd/gate counts
	go run ./bench/cmd/gate time $(GATE_FLAGS) "$(BASE)"

compare: ## Get other shippers (PEERS) and run those present (SUBJECTS, SCENARIOS, RUNS, FLAGS, OUT, PEERS_CACHE)
	bench/peers/compare.sh install $(PEERS)
	bench/peers/compare.sh run

sinkcheck: ## Check the sinks with real clients, and with the shippers on PATH
	cd bench/peers && go test -parallel 8 ./sinkcheck

mutants: ## Plant bugs in the reference, and show which scenario catches each
	go run ./fuzz/mutants/cmd/mutants $(MUTANTS_FLAGS)

calibrate: ## Check the disk model against real ext4 and xfs (needs root)
	@command -v mkfs.xfs >/dev/null && command -v mkfs.ext4 >/dev/null || { apt-get update && apt-get install -y xfsprogs e2fsprogs; }
	go run ./faults/calibrate/cmd/calibrate $(CALIBRATE_FLAGS)

dist: ## Build an archive in dist/ for each of PLATFORMS, with the docs, licence notices and checksums
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		name="shipwreck-$(VERSION)-$${platform%/*}-$${platform#*/}"; \
		CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/} go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)' -o "dist/$$name/shipwreck" ./cmd/shipwreck; \
		go run ./internal/notices "$$platform" ./cmd/shipwreck >"dist/$$name/THIRD-PARTY-NOTICES"; \
		cp LICENSE "dist/$$name/"; \
		go run ./internal/pages "dist/$$name"; \
		tar -C dist -czf "dist/$$name.tar.gz" "$$name"; \
		rm -r "dist/$$name"; \
	done
	cd dist && shasum -a 256 *.tar.gz >SHA256SUMS

# The linter is built on its own, so that its many dependencies stay out of go.mod.
$(GOLANGCI_LINT):
	GOBIN="$(dir $@)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
