PYTHON ?= python3
PORT ?= 8000
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed

export PATH := $(abspath $(BIN)):$(PATH)

.PHONY: run test test-packaging lint bench chaos

run: $(READY)
	@exec $(BIN)/python manage.py demo --port $(PORT)

# Most tests wait on servers, so the two shapes run at the same time. The cluster's report is printed second.
test: $(READY)
	@if $(BIN)/python -m tests.harness; then \
		A2A_TEST_SHAPE=cluster $(BIN)/python -m pytest $(ARGS) >$(VENV)/cluster.log 2>&1 & cluster=$$!; \
		trap 'kill $$cluster' INT TERM; \
		A2A_TEST_SHAPE=embedded $(BIN)/python -m pytest $(ARGS); status=$$?; \
		wait $$cluster || status=$$?; cat $(VENV)/cluster.log; exit $$status; \
	else \
		A2A_TEST_SHAPE=embedded $(BIN)/python -m pytest $(ARGS); status=$$?; \
		printf '\n%s\n%s\n%s\n\n' \
			'************************************************************************' \
			'THE CLUSTER SHAPE WAS NOT TESTED: PostgreSQL or Redis is not installed.' \
			'************************************************************************' >&2; \
		test -z "$$CI" && exit $$status; \
	fi

test-packaging: $(READY)
	$(BIN)/python -m pytest -m packaging tests/ops

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	A2A_DATA_DIR=$(VENV)/lint-data $(BIN)/mypy

bench: $(READY)
	$(BIN)/python -m benchmarks $(ARGS)

chaos: $(READY)
	$(BIN)/python -m tests.chaos $(ARGS)

$(READY): requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else \
		"Python 3.11 or later is needed. Name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.txt uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --requirement requirements.txt
	@touch $@
