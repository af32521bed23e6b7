PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

# A test process for each core, with one thread each.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal

.PHONY: install demo test quick test-minimum lint bench

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/python -m crowdkit.train experiment=demo

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(PYTEST)

quick: install
	$(PYTEST) -m 'not slow'

# With the oldest version of each dependency that pyproject.toml allows.
test-minimum:
	$(PYTHON) -m venv .venv-minimum
	.venv-minimum/bin/pip install --quiet uv
	.venv-minimum/bin/uv pip install --quiet --python .venv-minimum --resolution lowest-direct --editable '.[dev]'
	$(subst $(BIN),.venv-minimum/bin,$(PYTEST)) $(TESTS)

bench: install
	$(BIN)/pip install --quiet --editable '.[bench]'
	$(BIN)/python -m experiments.benchmarks
