# Every target fetches what it needs. `make help` lists them.

TOOL := hack/tool.sh
# Integration tests mostly wait, so more of them run at once than there are cores.
# Vetting is left to verify, since it would go through every dependency again for the race build.
TEST_FLAGS ?= -race -vet=off -parallel 8 -timeout 40m
E2E_FLAGS ?=
# 1.31, one of 1.34 to 1.37, or any release, such as 1.33.5.
ifdef KUBERNETES
export QUORATE_KUBE_VERSION := $(KUBERNETES)
endif
ONLY ?= cassandra consul etcd galera kafka minio mongodb mysql-group nats opensearch patroni rabbitmq redis valkey valkey-cluster vault zookeeper
SYSTEM ?= etcd
KIND ?= QuorumSet
LASTS ?= 15m
IMAGE ?= quorate.local/quorate-controller:dev
# Where a release is published. The defaults only stand in.
DOWNLOAD_URL ?= https://example.com/quorate
DOCS_URL ?= docs
CHARTS ?= oci://quorate.local/charts
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
ARCH ?= $(shell go env GOARCH)
# Everything but the race detector shares one static build.
export CGO_ENABLED := 0
# The linter caches findings with their paths, so a cache that checkouts share reports one's files in another.
export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache

.PHONY: help build dist image push publish generate verify test race race-build integration e2e systems servers soak mutants chaos bench demo picture modules

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-12s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build the programs into bin/
	go build -tags=grpcnotrace -o bin/ ./cmd/...

dist: ## Build the archives, the chart and a krew manifest into dist/; PLATFORMS= chooses which
	IMAGE='$(IMAGE)' DOWNLOAD_URL='$(DOWNLOAD_URL)' DOCS_URL='$(DOCS_URL)' hack/dist.sh $(PLATFORMS)

image: ## Build the controller's image into bin/, with no daemon; IMAGE= names it, ARCH= crosses
	go run ./hack/image --name $(IMAGE) --arch $(ARCH)

push: ## Build the controller's image, and push it to IMAGE; ARCH= crosses
	go run ./hack/image --name $(IMAGE) --arch $(ARCH) --push

publish: dist ## Push the image to IMAGE, for amd64 and arm64, and the chart to CHARTS
	go run ./hack/image --name $(IMAGE) --arch amd64,arm64 --push
	$(TOOL) helm push dist/quorate-*.tgz $(CHARTS) $(HELM_PUSH_FLAGS)

generate: ## Regenerate clients and manifests
	hack/generate.sh

verify: ## Lint all code, and check that generated files are current
	go build ./...
	go vet -tags e2e ./...
	$(TOOL) golangci-lint run
	$(TOOL) shellcheck .ci/run $$(find hack -name '*.sh')
	$(TOOL) actionlint
	$(TOOL) promtool test rules manifests/monitoring/alerts_test.yaml
	hack/verify-generated.sh

test: ## Run the unit tests and the simulation, which need no cluster
	go test -vet=off -timeout 40m ./cmd/... ./pkg/...

race: ## Run those and the integration tests under the race detector; KUBERNETES=1.37 picks the version
	@# A seed runs on one goroutine, so the race detector would only make it ten times slower.
	CGO_ENABLED=1 go test $(TEST_FLAGS) -skip '^TestSimulation' ./...

race-build: ## Compile what race needs, and run nothing
	CGO_ENABLED=1 go list -race -test -deps -export ./... >/dev/null

integration: ## Run only the integration tests; RESTRICTED=1 adds Pod Security as OpenShift has it
	go test -count 1 -parallel 8 -timeout 30m ./test/integration $(if $(RESTRICTED),-restricted)

e2e: modules ## Run the tests on real nodes (root on Linux); E2E_FLAGS=-short runs a few
	go test -tags e2e -count 1 -p 1 -timeout 90m -v ./test/e2e ./test/manual ./test/howto $(E2E_FLAGS)

systems: modules ## Take each real system through its day 2 (root on Linux); ONLY=vault picks one
	@failed=; for system in $(ONLY); do \
	  go test -tags e2e -count 1 -timeout 45m -v ./test/systems $(E2E_FLAGS) -only $$system || failed="$$failed $$system"; \
	done; [ -z "$$failed" ] || { echo "failed:$$failed"; exit 1; }

servers: modules ## Try drivers on real servers that run as processes (Linux)
	go test -tags e2e -count 1 -timeout 45m -v ./test/servers $(E2E_FLAGS)
	unshare -rn sh -c 'ip link set lo up && go test -tags e2e -count 1 -v ./test/servers -run "MySQL|RabbitMQ" $(E2E_FLAGS)'

soak: ## Play 100,000 seeds in the simulation; SEED= replays one, with its trace
	GOGC=600 go test -count 1 -timeout 2h -v -run 'Simulation$$' ./pkg/controller $(if $(SEED),-seed $(SEED),-seeds 33334)

mutants: ## Check that the tests notice each safety rule that is taken out
	go run ./hack/mutants

chaos: modules ## Disrupt a real system at random (root on Linux); SYSTEM=nats KIND=QuorumGuard LASTS=5m choose
	go test -tags e2e -count 1 -timeout 0 -v -run Chaos $(if $(filter etcd,$(SYSTEM)),./test/e2e,./test/systems -only $(SYSTEM)) -kind $(KIND) -chaos $(LASTS)

bench: modules ## Compare with the StatefulSet controller; the real etcd part needs root
	go run ./test/bench $(BENCH_FLAGS)
	go test -tags e2e -timeout 30m -run '^$$' -bench Day2 -benchtime 1x ./test/e2e

demo: modules ## Show Quorate on a throwaway cluster; KEEP=1 leaves it up
	go run ./hack/demo $(if $(filter 1,$(KEEP)),--keep)

picture: modules ## Draw the README's picture from a run of the demo (root on Linux)
	go run ./hack/demo --picture '$(CURDIR)/docs/rollout-during-drain.svg'

# Real nodes have no route out, so what is built there needs its modules beforehand.
modules:
	@go mod download
