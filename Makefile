PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.lock --editable

.PHONY: demo test lint lock

demo: .venv/installed
	$(BIN)/planmoot argue problems/turnaround/scenario.toml --out build/demo

test: .venv/installed-dev
	$(BIN)/python -m planning.choosing
	$(BIN)/pytest --numprocesses auto

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml requirements.lock
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

# One test reads our exports with arguebuf. It asks for an older protobuf than OR-Tools does, but works with either.
.venv/installed-dev: .venv/installed
	$(INSTALL) '.[dev,server,cluster]'
	$(BIN)/python -m pip install --quiet --no-deps arguebuf==2.7.2 arg-services==1.7.11
	touch $@

# Needs uv. The lock pins versions for every platform, and names no index.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		pyproject.toml --output-file requirements.lock
