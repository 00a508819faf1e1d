STACK ?= dev
PYTHON ?= python3
BIN := .venv/bin

.PHONY: preview check charts up setup test test-live test-nightly lint audit bench docs catalogue lock

preview: setup  ## Plan a stack offline, under the policy pack
	@$(BIN)/eks-platform preview --stack "$(STACK)"

check: setup  ## Validate every stack file, or with STACK=NAME only that one
	@$(BIN)/eks-platform check $(if $(filter file,$(origin STACK)),,--stack "$(STACK)")

charts: setup  ## Download the stack's charts, for the policy pack to render
	@$(BIN)/eks-platform charts --stack "$(STACK)"

up: setup  ## Deploy a stack to AWS, under the policy pack
	$(if $(filter file,$(origin STACK)),$(error Name the stack: make up STACK=dev))
	@$(BIN)/eks-platform up --stack "$(STACK)" $(if $(WITHOUT_CHARTS),--without-charts) -- $(FLAGS)

setup: .venv/runtime-installed

test: .venv/dev-installed  ## Unit tests, and engine tests on the real Pulumi CLI
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal -m "not slow"

NIGHTLY := tests/live/test_current_pulumi.py tests/live/provider/test_restore.py tests/live/load_balancer \
	tests/engine/components/test_impacts.py

test-live: .venv/dev-installed  ## The slow engine tests, and tests on real servers; needs Linux and Go
	$(BIN)/pytest -q -n 2 -m slow tests/engine $(addprefix --ignore ,$(NIGHTLY))
	$(BIN)/python -m tests.live.tools
	$(BIN)/pytest -q -rs -n 2 --dist loadfile tests/live $(addprefix --ignore ,$(NIGHTLY))

test-nightly: .venv/dev-installed  ## What is too long for .ci/run: a current Pulumi CLI, a restore, the load balancer controller, and each setting's impact
	$(BIN)/pytest -q -n 2 --dist loadfile $(NIGHTLY)

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

audit:  ## Ask OSV about every pinned program and the lock files
	$(PYTHON) -m tests.audit $(FLAGS)

bench: .venv/dev-installed  ## The speed targets, as ratios from one run
	$(BIN)/python -m tests.bench

docs: setup  ## Regenerate the manual's references and the JSON Schema
	$(BIN)/python -m components.platform.loading.reference
	$(BIN)/python -m cli.reference > docs/reference/commands.md
	$(BIN)/python -m policies.engine.catalogue > docs/reference/rules.md

catalogue: .venv/dev-installed  ## Renew the tables of upstream's data
	$(BIN)/python -m tests.live.chart_keys
	$(BIN)/python -m tests.live.kubernetes.names
	$(BIN)/python -m components.base.catalogue.renew
	$(BIN)/python -m policies.models.iam_actions.renew

LOCK = uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --generate-hashes --no-annotate --no-header
lock:  ## Pin the dependencies of pyproject.toml; needs uv
	$(LOCK) --extra dev --output-file requirements-dev.lock
	echo setuptools | $(LOCK) - --constraint requirements-dev.lock --output-file requirements.lock

# Compiling the providers' SDKs whole takes minutes. Python compiles the few modules that we use when it first
# imports them, and must keep the result, which many container images forbid.
unexport PYTHONDONTWRITEBYTECODE
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile --no-deps

.venv/runtime-installed: requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit("Python 3.11 or later is needed: make PYTHON=python3.12" if sys.version_info < (3, 11) else 0)'
	@echo "Installing the dependencies into .venv ..." >&2
	@test -x $(BIN)/python || $(PYTHON) -m venv .venv
	@$(INSTALL) --require-hashes --requirement requirements.lock
	@$(INSTALL) --no-build-isolation --editable .
	@$(BIN)/python -m compileall -q components eks_platform_core policies
	@touch $@

.venv/dev-installed: requirements-dev.lock .venv/runtime-installed
	@echo "Installing the test tools into .venv ..." >&2
	@$(INSTALL) --require-hashes --requirement requirements-dev.lock
	@touch $@
