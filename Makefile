PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile
DEMO := build/demo
# Tests start many processes, and each would compile what it imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install peers demo lint test test-all wheel

install: .venv/installed

.venv/installed: setup.py pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev,documents,server,tables]'
	touch $@

peers: .venv/peers

.venv/peers: .venv/installed benchmarks/requirements.txt
	$(BIN)/pip install --quiet --constraint constraints.txt --requirement benchmarks/requirements.txt
	touch $@

demo: install
	$(BIN)/python -m benchmarks.synthetic $(DEMO)
	$(BIN)/t2t-train --config=demo --model_dir=$(DEMO)/model \
	  --source=$(DEMO)/train.en --target=$(DEMO)/train.de \
	  --valid_source=$(DEMO)/valid.en --valid_target=$(DEMO)/valid.de
	$(BIN)/t2t-evaluate --model=$(DEMO)/model --source=$(DEMO)/test.en --target=$(DEMO)/test.de
	$(BIN)/t2t-export --model=$(DEMO)/model --output=$(DEMO)/export
	head -n 3 $(DEMO)/test.en
	head -n 3 $(DEMO)/test.en | $(BIN)/t2t-translate --model=$(DEMO)/export
	@echo "The corpus is synthetic: this score shows that the tools work, not how well they translate."

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: install
	$(PYTEST) -m 'not slow'

test-all: peers
	$(PYTEST) $(TESTS)

wheel: install
	$(BIN)/python -m build --outdir dist
