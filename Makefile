PYTHON ?= python3
BIN := .venv/bin
# Many container images set it. Each process that the tests start would then compile all that it imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint install

demo: install
	@$(BIN)/dreamenv demo

test: install
	$(BIN)/pytest -q -n 2

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else "dreamenv needs Python 3.11 or later: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@
