# Every target installs the pinned tools that it needs; see hack/tool.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := build

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
LDFLAGS := -X github.com/poolpatch/poolpatch/internal/version.stamped=$(VERSION)
CRD := config/crd/bases/apps.openyurt.io_yurtappsets.yaml

FAULTS ?= 1000
SEED ?= 1

IMG ?= localhost/poolpatch:dev
DIST ?= dist
IMAGE_ARCHS ?= amd64 arm64
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64.exe
IMAGE_ARCHIVE = $(DIST)/poolpatch-image.tar
PROGRAMS = $(PLATFORMS:%=$(DIST)/kubectl-yas-%) $(patsubst %,$(DIST)/poolpatch-%,$(filter-out windows-%,$(PLATFORMS)))

KUBECTL ?= $(or $(shell command -v kubectl),$(call tool,kubectl))
tool = "$$(hack/tool $(1))"

.PHONY: help
help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

.PHONY: build
build: ## Build the operator and the kubectl plugin into bin/.
	@echo "Building bin/poolpatch and bin/kubectl-yas. The first build takes a few minutes."
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...
	ln -sf kubectl-yas bin/kubectl_complete-yas

.PHONY: demo
demo: build ## Run the operator and a sample on a throwaway local cluster.
	go build -o bin/demo ./test/demo
	@exec bin/demo

.PHONY: test
test: cluster-tools ## Run every test, those on a real API server included.
	go test -count=1 -p=1 -timeout=45m $(TESTFLAGS) ./...

.PHONY: test-e2e
test-e2e: ## Run the black-box suite against $KUBECONFIG, where the operator is deployed.
	go test -count=1 -timeout=45m ./test/e2e -v -existing-cluster $(E2EFLAGS)

.PHONY: test-kind
test-kind: ## Run that suite on the image, in a new kind cluster. Needs Docker.
	$(MAKE) image IMAGE_ARCHS=$$(go env GOARCH)
	hack/test-kind $(IMAGE_ARCHIVE)

.PHONY: bench
bench: cluster-tools ## Measure the operator beside a bare client. BENCHFLAGS=-h lists the flags. Linux only.
	go run ./test/bench $(BENCHFLAGS)

.PHONY: chaos
chaos: cluster-tools ## Inject FAULTS faults, from the seed SEED, and check that nothing is harmed.
	go test -count=1 -timeout=2h ./test/chaos -v -faults=$(FAULTS) -seed=$(SEED)

.PHONY: cluster-tools
cluster-tools: ## Install the programs of the local cluster.
	@for name in kube-apiserver kube-controller-manager kube-scheduler kubectl etcd kwok; do hack/tool $$name >/dev/null; done

.PHONY: lint
lint: ## Run go vet and golangci-lint.
	go vet ./...
	$(call tool,golangci-lint) run
	lint=$(call tool,golangci-lint) && cd tools/image && go vet ./... && "$$lint" run

.PHONY: vulncheck
vulncheck: ## Run govulncheck. VULNFLAGS=-db=URL names another database.
	$(call tool,govulncheck) $(VULNFLAGS) ./cmd/...

.PHONY: generate manifests
generate manifests: ## Regenerate the deep copies, the CRD, the role, the API reference and all that is made from them.
	$(call tool,controller-gen) object paths=./api/...
	$(call tool,controller-gen) crd paths=./api/... output:stdout | go run ./hack/finishcrd >$(CRD).new
	mv $(CRD).new $(CRD)
	$(call tool,controller-gen) rbac:roleName=poolpatch 'paths={./controllers/...,./internal/...,./cmd/...}' output:rbac:dir=config/rbac
	$(call tool,crd-ref-docs) --source-path=api --config=hack/apidocs/config.yaml --templates-dir=hack/apidocs --renderer=markdown --output-path=docs/api.md --log-level=ERROR
	go run ./hack/mergekeys >docs/lists.md
	go run ./hack/kustomizegen config/kustomize
	cp $(CRD) charts/poolpatch/generated/crd.yaml
	cp config/rbac/{role,user_roles}.yaml config/prometheus/{monitor,alerts}.yaml charts/poolpatch/generated/

.PHONY: install
install: ## Install the CRD in the current cluster.
	hack/check-crd $(KUBECTL)
	$(KUBECTL) apply -k config/crd

.PHONY: uninstall
uninstall: ## Delete the CRD, and with it every set and all their workloads.
	hack/check-crd $(KUBECTL)
	$(KUBECTL) delete --ignore-not-found -k config/crd

.PHONY: deploy
deploy: ## Install the CRD and the operator, with the image IMG, and wait for it.
	hack/check-crd $(KUBECTL)
	hack/install-yaml $(IMG) | $(KUBECTL) apply -f -
	$(KUBECTL) rollout status deployment/poolpatch -n poolpatch-system --timeout=5m

.PHONY: undeploy
undeploy: ## Remove the operator. The CRD, the sets and their workloads stay.
	$(KUBECTL) delete --ignore-not-found -k config/operator

.PHONY: image
image: $(IMAGE_ARCHS:%=$(DIST)/poolpatch-linux-%) ## Build the image IMG into dist/poolpatch-image.tar, with no Docker.
	go -C tools/image run . $(IMG) $(abspath $(IMAGE_ARCHIVE)) $(foreach arch,$(IMAGE_ARCHS),$(arch)=$(abspath $(DIST))/poolpatch-linux-$(arch))

.PHONY: dist
dist: image $(PROGRAMS) ## Build the image, the programs, install.yaml, the chart and their checksums into dist/.
	hack/install-yaml $(IMG) >$(DIST)/install.yaml
	hack/package-chart $(IMG) $(VERSION) $(DIST)
	cd $(DIST) && $$(command -v sha256sum || echo shasum -a 256) install.yaml kubectl-yas-* poolpatch-* >checksums.txt

# The stem is like linux-amd64. Go's own cache decides what needs building.
platform = $(subst -, ,$(basename $*))
release = CGO_ENABLED=0 GOOS=$(word 1,$(platform)) GOARCH=$(word 2,$(platform)) go build -trimpath -ldflags '-s -w $(LDFLAGS)' -o $@
$(DIST)/poolpatch-%: FORCE
	$(release) ./cmd/poolpatch
$(DIST)/kubectl-yas-%: FORCE
	$(release) ./cmd/kubectl-yas
FORCE:
