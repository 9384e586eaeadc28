PYTHON ?= python3
BIN := .venv/bin

.PHONY: ablation test lint install

ablation: install
	$(BIN)/python benchmarks/run.py --suite ablation --jobs 2

test: install
	$(BIN)/python -m pytest -q

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=plugins $(BIN)/lint-imports

install: .venv/installed

.venv/installed: setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
