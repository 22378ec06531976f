PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# Broker tests mostly wait, so more workers than cores still pays.
WORKERS ?= 4
# Passed on to the target's program, as in `make demo ARGS="--seconds 10"`.
ARGS ?=

PYTEST = $(BIN)/pytest --numprocesses $(WORKERS) --dist loadfile --no-loadscope-reorder
BUILT = $(CURDIR)/.cache/built
PLAIN_TESTS = tests/events tests/sieve tests/kafka tests/cli/test_apply.py

.PHONY: help demo dev test lint format docs soak bench image-check lock

help:  ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-12s %s\n", $$1, $$2 }' Makefile

demo: $(VENV)/installed-demo  ## Watch the service filter sample traffic; needs only Python
	@$(BIN)/cdc-sieve demo $(ARGS)

dev: $(VENV)/installed-dev  ## Install the project and its development tools into .venv

# The checkout runs as plain Python, but what ships is compiled. So every test runs on a build,
# and the tests of the compiled packages run on the plain source as well.
test: dev  ## Run the tests
	rm -rf build $(BUILT)
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --target $(BUILT) .
	$(PYTEST) $(PLAIN_TESTS)
	PYTHONPATH=$(BUILT) $(PYTEST) $(ARGS)

lint: dev  ## Check style, types and the import rules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: dev  ## Fix what ruff can fix
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

docs: dev  ## Regenerate the reference tables and the rules schema
	$(BIN)/python docs/generate.py

soak: dev  ## Run the long fault tests
	$(BIN)/pytest -m soak --timeout 0 $(ARGS)

bench: dev  ## Measure the service against its peers
	$(BIN)/python -m bench $(ARGS)

image-check: dev  ## Build the image with buildah and run it; needs root on Debian
	$(BIN)/pytest -m image $(ARGS)

LOCK = $(BIN)/uv pip compile --quiet --universal --python-version 3.15 --generate-hashes \
	--custom-compile-command 'make lock' $(ARGS)
BUILD_REQUIRES = $(BIN)/python -c "import tomllib; \
	print(*tomllib.load(open('pyproject.toml', 'rb'))['build-system']['requires'], sep='\n')"
# For an app of the user's own, on Faust's Kafka driver, which does not import with aiokafka 0.15.
OLDER_AIOKAFKA = sed -e 's/^aiokafka==.*/aiokafka<0.15/' -e '/--hash/d' -e 's/ \\$$//'

lock: dev  ## Bring requirements/ in line with pyproject.toml; ARGS=--upgrade moves the pins
	$(LOCK) pyproject.toml --all-extras -o requirements/dev.txt
	$(LOCK) pyproject.toml --no-annotate -c requirements/dev.txt -o requirements/runtime.txt
	$(LOCK) pyproject.toml --no-annotate -c requirements/dev.txt --extra demo -o requirements/demo.txt
	$(BUILD_REQUIRES) | $(LOCK) - --no-annotate -c requirements/dev.txt -o requirements/build.txt
	$(OLDER_AIOKAFKA) requirements/runtime.txt | $(LOCK) - --no-annotate -o requirements/faust-app.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and \
		"cdc-sieve needs Python 3.15 or later; name one, as in: make demo PYTHON=python3.15")'
	@$(PYTHON) -m venv $(VENV)

$(VENV)/installed-%: requirements/%.txt requirements/build.txt pyproject.toml | $(BIN)/pip
	@echo 'Installing $< and the project into $(VENV)'
	@$(BIN)/pip install --quiet --require-hashes -r $< -r requirements/build.txt
	@$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	@touch $@
