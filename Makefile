PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# The lock pins versions; pyproject.toml says what is needed.
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.lock

.PHONY: demo test lint benchmarks lock

demo: $(VENV)/.runs
	$(BIN)/demur demo

test: $(VENV)/.develops
	$(BIN)/python -m pytest $(PYTEST_ARGS)

lint: $(VENV)/.develops
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# DATA is the folder of public streams that docs/results.md lists.
benchmarks: $(VENV)/.develops
	$(INSTALL) --editable '.[benchmarks]'
	$(BIN)/python -m benchmarks all $(DATA)

lock: $(VENV)/.develops
	$(INSTALL) uv
	$(BIN)/uv pip compile --quiet --universal --all-extras --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --output-file requirements.lock

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "demur needs Python 3.11 or later: set PYTHON.")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runs: pyproject.toml requirements.lock | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

$(VENV)/.develops: pyproject.toml requirements.lock | $(BIN)/pip
	$(INSTALL) --editable '.[dev,msk,registry]'
	touch $@ $(VENV)/.runs
