PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo run test test-all rig soak bench bench-large check wheel screenshots docs clean

demo: .venv/.installed
	$(BIN)/holdshort demo

run: .venv/.installed
	$(BIN)/holdshort

test: .venv/.dev
	$(BIN)/pytest -n 4 --dist worksteal --ignore tests/real

test-all: rig
	tests/rig/enter.sh pytest -n 4 --dist worksteal $(TESTS)

rig:
	PYTHON=$(PYTHON) tests/rig/install.sh

soak: .venv/.dev
	HOLDSHORT_SOAK=1 $(BIN)/pytest tests/actions/test_interruptions.py -rP

bench: .venv/.dev .venv-bench/.installed
	PYTHONPATH=tests $(BIN)/python tests/bench/peers.py $(PARTS)

bench-large: .venv/.dev
	PYTHONPATH=tests $(BIN)/python tests/bench/large.py $(PARTS)

check: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: .venv/.installed
	tests/check_wheel.sh

screenshots: .venv/.dev
	$(BIN)/python tests/screenshots.py

docs: .venv/.dev
	$(BIN)/python tests/findings_table.py

clean:
	rm -rf .venv .venv-bench .venv-rig .rig

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: .venv/.installed constraints.txt
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# mr is not on PyPI; without it, the benchmark leaves it out.
.venv-bench/.installed:
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet gita==0.16.8.2 hermesd==2026.9.26
	command -v mr || apt-get install -y myrepos || echo "Install myrepos to race mr too."
	touch $@
