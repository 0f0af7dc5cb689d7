PYTHON ?= python3
# Extra pip arguments, such as torch==2.13.0 to choose a build of torch.
PIP_ARGS ?=
# cuda12 for a torch that was built for CUDA 12.
CUDA_EXTRA ?= cuda
BIN := .venv/bin
OLDEST := .venv-oldest

.PHONY: demo test test-oldest test-slurm lint bench gpu

demo: .venv/.installed
	$(BIN)/python -m engine.sweep +experiment=clique_rdpg budget=quick

# The workers share the cores, so their idle threads must not spin.
test: .venv/.installed-dev
	OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist worksteal

# The lower bounds of pyproject.toml, in an environment of about 6 GB. Run it with Python 3.11.
test-oldest: .venv/.installed-dev
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv venv --clear --seed --python $(BIN)/python $(OLDEST)
	$(BIN)/uv pip install --python $(OLDEST) --resolution lowest-direct --editable '.[hic]'
	$(BIN)/uv pip install --python $(OLDEST) build cooler hatchling hypothesis openpyxl pytest
	OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 $(OLDEST)/bin/python -m pytest

# Starts a one-node Slurm for the test, as root.
test-slurm: .venv/.installed-dev
	.ci/with-slurm $(BIN)/python -m pytest tests/sweep/test_slurm.py

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.installed-dev
	$(BIN)/python -m pip install --quiet $(PIP_ARGS) --editable '.[bench]'
	$(BIN)/python -m benchmarks

# On a machine with a GPU. The benchmarks rewrite their rows in docs/performance.md.
gpu: .venv/.installed-dev
	$(BIN)/python -m pip install --quiet $(PIP_ARGS) --editable '.[$(CUDA_EXTRA)]'
	$(BIN)/graphsweep doctor --device cuda
	$(BIN)/python -m pytest -n 4 -k 'cuda or gpu'
	$(BIN)/python -m benchmarks gpu

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet $(PIP_ARGS) --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet $(PIP_ARGS) --editable '.[dev]'
	touch $@ .venv/.installed
