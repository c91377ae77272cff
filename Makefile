PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: demo test test-all lint openapi

demo: $(VENV)/.runs
	$(BIN)/lowfold demo $(DEMO_FLAGS)

test: lint
	sh scripts/install-test-parts.sh redis
	$(BIN)/python -c 'from lowfold.catalogue import warm_up; warm_up()'
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m 'not heavy'

test-all: test $(VENV)/.heavy
	sh scripts/install-test-parts.sh all
	$(BIN)/pytest -m heavy

lint: $(VENV)/.develops
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

openapi: $(VENV)/.runs
	$(BIN)/python -c 'from lowfold_service.api import app, description; \
		print(description.as_text(app.create_routes()), end="")' > openapi/openapi.json

# For other versions pip would try, for minutes, to compile the pinned dependencies.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 15) or \
		sys.exit("This needs Python 3.11 to 3.14. Name one, as in: make demo PYTHON=python3.14")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runs: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

$(VENV)/.develops: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[dev]'
	touch $@ $(VENV)/.runs

# Other projects' clients pin versions of their own, so they get an environment of their own.
$(VENV)/.heavy: tests/clients/requirements.txt $(VENV)/.develops
	$(INSTALL) --editable '.[browser]'
	$(PYTHON) -m venv .tools/clients
	.tools/clients/bin/pip install --quiet --requirement tests/clients/requirements.txt
	touch $@
