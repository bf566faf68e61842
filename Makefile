PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test test-quick lint bench test-cluster test-conda docs clean

# Find the showers in simulated bricks, into results/. CORES=N limits the cores.
run: $(VENV)/.installed
	$(BIN)/emshower run --out results $(if $(CORES),--cores $(CORES))

# Every job imports the package, so its bytecode is written even under PYTHONDONTWRITEBYTECODE. Idle threads must not spin.
test: $(VENV)/.installed-dev
	$(BIN)/python -m compileall -q workflow/emshower
	OMP_WAIT_POLICY=passive $(BIN)/python -m pytest --numprocesses 2 --dist loadfile --durations 10

# Without the tests that train a model or run the workflow: under a minute, once the kernels are compiled.
test-quick: $(VENV)/.installed-dev
	$(BIN)/python -m pytest -m "not slow"

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PATH="$(abspath $(BIN)):$$PATH" snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint

bench: $(VENV)/.installed-bench
	$(BIN)/python benchmarks/run.py
	$(BIN)/python benchmarks/clustering.py

# The demo through a real Slurm on this machine. Needs root and Debian's packages; see docs/cluster.md.
test-cluster:
	PYTHON=$(PYTHON) tests/deployment/slurm.sh

# The demo and the geant4 rule in their conda environments. Needs conda; see docs/cluster.md.
test-conda: $(VENV)/.installed
	BIN=$(abspath $(BIN)) tests/deployment/conda.sh

# Write config/README.md and workflow/schemas/ from the classes in workflow/emshower/settings/.
docs: $(VENV)/.installed
	$(BIN)/python docs/config_reference.py

# Remove the demo's intermediates; its results stay.
clean:
	rm -rf results/work results/variants/*/work

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@ $(VENV)/.installed
