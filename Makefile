PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test quick browser lint lock

run: .venv/run
	$(BIN)/python -m sweep +experiment=spm_d3

test: .venv/dev
	$(BIN)/python -m pytest -n 2 --dist worksteal --ignore tests/browser

quick: .venv/dev
	$(BIN)/python -m pytest -n 2 --dist worksteal --ignore tests/browser -m "not slow"

# The report in a real browser. On Debian it installs what is missing, which needs root.
browser: .venv/dev
	@command -v chromium && command -v pdftotext || \
		{ apt-get update -qq && DEBIAN_FRONTEND=noninteractive \
		apt-get install -qq --no-install-recommends chromium poppler-utils; }
	$(BIN)/python -m pytest tests/browser

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Needs uv. The development lock pins everything; the other is its run-time subset.
lock:
	uv pip compile -q --universal --no-header --no-annotate --python-version 3.11 \
		--extra dev pyproject.toml -o requirements-dev.lock
	uv pip compile -q --universal --no-header --no-annotate --python-version 3.11 \
		-c requirements-dev.lock pyproject.toml -o requirements.lock

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/run: requirements.lock pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -r requirements.lock -e .
	touch $@

.venv/dev: requirements-dev.lock pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -r requirements-dev.lock -e .
	touch $@ .venv/run
