PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
TESTS ?= tests

.PHONY: demo test lint docs setup

# One check for each example, since a single check would sort the findings by path.
demo: $(VENV)/.product
	@for example in examples/faults/rush_order examples/faults/contract_review; do \
	  printf '\n$$ statepin check %s\n' $$example; \
	  $(BIN)/statepin check $$example; \
	  if [ $$? -ne 1 ]; then echo "statepin should have found the faults in $$example" >&2; exit 1; fi; \
	done

test: setup
	$(BIN)/pytest --numprocesses auto --dist worksteal --quiet $(TESTS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

docs: $(VENV)/.product
	$(BIN)/python tools/rule_docs.py docs/rules

setup: $(VENV)/.development

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "statepin needs Python 3.11 or newer: set PYTHON")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.development: pyproject.toml requirements-dev.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[mypy,lsp,postgres]' --requirement requirements-dev.txt
	@touch $@ $(VENV)/.product
