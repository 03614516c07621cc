# Every target installs the pinned tools that it needs; see hack/tool.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := build

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
LDFLAGS := -X github.com/poolpatch/poolpatch/internal/version.stamped=$(VERSION)
CRD := config/crd/bases/apps.openyurt.io_yurtappsets.yaml

tool = "$$(hack/tool $(1))"

.PHONY: help
help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

.PHONY: build
build: ## Build the operator and the kubectl plugin into bin/.
	@echo "Building bin/poolpatch and bin/kubectl-yas. The first build takes a few minutes."
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...

.PHONY: demo
demo: build ## Run the operator and a sample on a throwaway local cluster.
	go build -o bin/demo ./test/demo
	@exec bin/demo

.PHONY: test
test: cluster-tools ## Run every test, those on a real API server included.
	go test -count=1 -p=1 -timeout=45m $(TESTFLAGS) ./...

.PHONY: cluster-tools
cluster-tools: ## Install the programs of the local cluster.
	@for name in kube-apiserver kube-controller-manager kube-scheduler kubectl etcd kwok; do hack/tool $$name >/dev/null; done

.PHONY: lint
lint: ## Run go vet and golangci-lint.
	go vet ./...
	$(call tool,golangci-lint) run

.PHONY: generate manifests
generate manifests: ## Regenerate the deep copies, the CRD, the role and all that is made from them.
	$(call tool,controller-gen) object paths=./api/...
	$(call tool,controller-gen) crd paths=./api/... output:stdout | go run ./hack/finishcrd >$(CRD).new
	mv $(CRD).new $(CRD)
	$(call tool,controller-gen) rbac:roleName=poolpatch 'paths={./controllers/...,./internal/...,./cmd/...}' output:rbac:dir=config/rbac
	go run ./hack/mergekeys >docs/lists.md
