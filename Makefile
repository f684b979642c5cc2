PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test pytest lint format benchmarks install

demo: install
	$(BIN)/tutti demo

# Tests start `tutti` hundreds of times, which is slow if Python may not keep its bytecode.
unexport PYTHONDONTWRITEBYTECODE

# Side by side, as mypy would leave a core idle.
test: install
	@$(MAKE) --no-print-directory --jobs=2 lint pytest

pytest: install
	$(BIN)/pytest -n 4 --dist worksteal $(if $(ALL),,-m 'not slow')

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: install
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

benchmarks: install .venv/peers
	$(BIN)/python -m benchmarks.web.installing
	$(BIN)/python -m benchmarks.compiling
	$(BIN)/python -m benchmarks.generate
	$(BIN)/python -m benchmarks.sensors
	$(BIN)/python -m benchmarks.fitting
	$(BIN)/python -m benchmarks.worker
	$(BIN)/python -m benchmarks.holding
	$(BIN)/python -m benchmarks.orchestrator
	$(BIN)/python -m benchmarks.verdicts
	$(BIN)/python -m benchmarks.storms
	$(BIN)/python -m benchmarks.faults
	$(BIN)/python -m benchmarks.causes
	$(BIN)/python -m benchmarks.steering
	$(BIN)/python -m benchmarks.comparing
	$(BIN)/python -m benchmarks.learning
	$(BIN)/python -m benchmarks.designs $(TCAS)
	$(BIN)/python -m benchmarks.exploring
	$(BIN)/python -m benchmarks.exploring --set held-out
	$(BIN)/python -m benchmarks.soak
	$(BIN)/python -m tests.rig.soak

.venv/peers: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet --disable-pip-version-check --requirement $<

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Tutti needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	touch $@
