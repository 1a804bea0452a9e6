PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check
# A file's tests share an app, so they go to one worker. tests/support/slow.py puts the files in order.
# On two cores, the third worker runs while another waits for a page, a process or the file system's clock.
PYTEST := $(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder
# Where Linux has no NVIDIA GPU, torch's usual build would bring gigabytes of CUDA libraries for nothing.
TORCH_CPU_INDEX ?= https://download.pytorch.org/whl/cpu
TORCH_TESTED := torch==2.13.0

.PHONY: run test all-tests quick quick-tests browser lint format

run: .venv/installed
	$(BIN)/python app.py $(ARGS)

test: .venv/installed-test
	$(MAKE) --no-print-directory --jobs 2 lint all-tests

# The first line compiles what each of the test processes would otherwise compile for itself, all at the same time.
all-tests: browser
	$(BIN)/python -c 'from tests.support.forking.server import preload; preload()'
	$(PYTEST) $(ARGS)

quick: .venv/installed-test
	$(MAKE) --no-print-directory --jobs 2 lint quick-tests

quick-tests: .venv/installed-test
	$(PYTEST) --quick $(ARGS)

browser: .venv/installed-test
	$(BIN)/python -m tests.chromium

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/deno lint
	$(BIN)/deno fmt --check
	$(BIN)/python -m kevui.ui.typescript > .messages.d.ts
	$(BIN)/deno check --quiet assets/js

format: .venv/installed-test
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	$(BIN)/deno fmt

.venv/has-torch:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "kevui needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	@echo "Installing kevui into .venv. The first time, this takes a few minutes."
	@test -x $(BIN)/python || $(PYTHON) -m venv .venv
	@if [ "$$(uname)" = Linux ] && ! nvidia-smi -L >/dev/null 2>&1 && ! $(PIP) show -q torch 2>/dev/null; then \
		$(PIP) install -q --retries 1 --index-url $(TORCH_CPU_INDEX) $(TORCH_TESTED) 2>/dev/null || $(PIP) install -q $(TORCH_TESTED); \
	fi
	@touch $@

.venv/installed: pyproject.toml | .venv/has-torch
	$(PIP) install -q -e .
	@touch $@

.venv/installed-test: pyproject.toml | .venv/has-torch
	$(PIP) install -q -e '.[test]'
	@touch .venv/installed $@
