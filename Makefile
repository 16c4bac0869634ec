PYTHON ?= python3
SEEDS ?= 40
BIN := .venv/bin
# Checks load Django's settings, which must not touch the owner's data.
SCRATCH := FORGE_HOME=$(CURDIR)/.venv/scratch-home

.PHONY: run install demo test test-all chaos bench lint lock

run: install
	$(BIN)/python manage.py serve

demo: install
	$(BIN)/python manage.py demo

install: .venv/installed

test: .venv/installed-dev
	$(BIN)/pytest -n auto -m "not slow" $(ARGS)

test-all: .venv/installed-dev
	$(BIN)/pytest -n auto $(ARGS)

bench: .venv/installed-dev
	$(BIN)/python -m tests.bench $(ARGS)

chaos: .venv/installed-dev
	$(BIN)/python -m tests.chaos $(ARGS)
	$(BIN)/python -m tests.chaos --train 8 $(ARGS)
	RANDOM_OWNER_SEEDS=$(SEEDS) $(BIN)/pytest -n auto tests/scenarios/test_random_owner.py

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(SCRATCH) $(BIN)/mypy
	$(BIN)/lint-imports
	$(SCRATCH) $(BIN)/python manage.py makemigrations --check --dry-run

# Needs uv.
lock:
	uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml -o requirements.txt
	uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml --extra dev \
		-c requirements.txt -o requirements-dev.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Forge needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed: requirements.txt | $(BIN)/pip
	$(BIN)/pip install -q -r requirements.txt
	@touch $@

.venv/installed-dev: requirements-dev.txt .venv/installed
	$(BIN)/pip install -q -r requirements-dev.txt
	@touch $@
