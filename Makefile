PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo run test soak check screenshots docs clean

demo: .venv/.installed
	$(BIN)/holdshort demo

run: .venv/.installed
	$(BIN)/holdshort

test: .venv/.dev .venv-hermes/.installed
	$(BIN)/pytest -n 3

soak: .venv/.dev
	HOLDSHORT_SOAK=1 $(BIN)/pytest tests/actions/test_interruptions.py -rP

check: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

screenshots: .venv/.dev
	$(BIN)/python tests/screenshots.py

docs: .venv/.dev
	$(BIN)/python tests/findings_table.py

clean:
	rm -rf .venv .venv-hermes

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: .venv/.installed constraints.txt
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# The tests run real Hermes, which pins its own dependencies.
.venv-hermes/.installed:
	$(PYTHON) -m venv .venv-hermes
	.venv-hermes/bin/pip install --quiet hermes-agent==0.19.0 aiohttp
	touch $@
