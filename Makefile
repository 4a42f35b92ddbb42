PYTHON ?= python3
BIN := .venv/bin
PINS := requirements/development.txt
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.15 --no-header --no-annotate $(UPGRADE)
FRAMEWORKS := $(basename $(notdir $(wildcard requirements/frameworks/*.in)))

# Trials and test workers run side by side, so each gets one thread.
export OMP_NUM_THREADS := 1
export OPENBLAS_NUM_THREADS := 1
# Tests start hundreds of Python processes, and each would compile all its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help demo test test-unit test-integration test-frameworks lint format generate pin tools cluster deploy cluster-down

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-16s %s\n", $$1, $$2}' Makefile

demo: .venv/.demo ## Tune a digit classifier on this machine, with no cluster
	PATH="$(CURDIR)/$(BIN):$$PATH" sweepjob run examples/digits/sweep.yaml

test: tools ## Run all tests. KIND=NAME runs the last tier on that kind cluster
	$(BIN)/pytest tests/unit tests/integration tests/apiserver --numprocesses 3 --dist loadfile
	$(BIN)/pytest tests/cluster --numprocesses 3 --maxschedchunk 1 $(if $(KIND),--kind $(KIND))

test-unit: .venv/.development ## Run the quick tests of the logic
	$(BIN)/pytest tests/unit --numprocesses 2 --dist worksteal

test-integration: .venv/.development ## Run the tests that start trainers, servers or a browser, but need no Kubernetes
	$(BIN)/pytest tests/integration --numprocesses 2 --dist loadfile

test-frameworks: .venv/.development $(FRAMEWORKS:%=.tools/frameworks/%/.installed) ## Run the examples of real frameworks, each in its own environment
	$(BIN)/pytest tests/frameworks

lint: .venv/.development ## Check style, types and import layers
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

format: .venv/.development ## Format the code
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

generate: .venv/.development ## Write the CRDs and the manifest reference from the models
	$(BIN)/python -m hack.generate

pin: $(BIN)/uv ## Write requirements/ from pyproject.toml and the .in files. UPGRADE=--upgrade moves to the newest versions
	$(COMPILE) pyproject.toml --all-extras --group image --group test --group lint --output-file $(PINS)
	$(COMPILE) pyproject.toml --group image --constraint $(PINS) --output-file requirements/image.txt
	$(COMPILE) --group build --constraint $(PINS) --output-file requirements/build.txt
	for name in $(FRAMEWORKS); do \
	  $(COMPILE) requirements/frameworks/$$name.in --output-file requirements/frameworks/$$name.txt || exit; \
	done

tools: .tools/.installed ## Install the test dependencies, etcd, Kubernetes, Helm and an S3 server

cluster: tools ## Start the full cluster, install the chart and leave both running
	hack/cluster up
	$(MAKE) deploy

deploy: tools ## Rebuild the images and upgrade the chart on the running cluster
	$(BIN)/python -m tests.support.deploy

cluster-down: ## Remove the full cluster
	hack/cluster down

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 15) or sys.exit("SweepJob needs Python 3.15 or later: set PYTHON to one")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint $(PINS) uv

.venv/.demo: pyproject.toml $(PINS) | $(BIN)/uv
	$(INSTALL) --constraint $(PINS) --editable '.[examples]'
	@touch $@

.venv/.development: pyproject.toml $(PINS) | $(BIN)/uv
	$(INSTALL) --requirement $(PINS) --editable .
	@touch $@

.tools/.installed: requirements/tools.txt requirements/node-tools.txt | .venv/.development
	$(BIN)/python -m hack.install_tools
	@touch $@

.tools/frameworks/%/.installed: requirements/frameworks/%.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(@D)
	$(BIN)/uv pip sync --quiet --python $(@D)/bin/python $<
	@touch $@
