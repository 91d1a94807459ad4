PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile

.PHONY: demo test test-slow lint format lock

demo: .venv/has-train
	$(BIN)/periscore demo $(ARGS)

test: .venv/has-train .venv/has-dev
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: .venv/has-train .venv/has-dev
	$(PYTEST) -m slow $(ARGS)

lint: .venv/has-train .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

format: .venv/has-dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

$(BIN)/python:
	$(PYTHON) -m venv .venv

# has-train, has-dev and has-benchmarks each install that extra at its pinned versions.
.venv/has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[$*]"
	@touch $@

# Pins the newest versions that pyproject.toml allows. PyTorch picks its own GPU libraries.
lock:
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --editable ".[train,dev,benchmarks]"
	$(BIN)/pip freeze --exclude-editable | sed -E 's/\+.*//; /^(nvidia|cuda|triton)/d' > constraints.txt
