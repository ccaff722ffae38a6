# Every target sets up what it needs, under .venv/ and build/. `make help` lists them.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
export PYTHONPATH := $(CURDIR)/python
ifeq ($(MAKE_VERSION),3.81) # Apple's, which with its default shell looks for programs in the old PATH
SHELL := /bin/bash
endif
unexport PYTHONDONTWRITEBYTECODE # or each kernel would compile PyTorch anew
WERROR ?= OFF
LTO ?= OFF
MAKEFLAGS += --no-print-directory

C_FILES = $(shell find include src tests -name '*.[ch]')
CONFIGURE = cmake -S . -G Ninja
WITH_PYTHON = -DRECLAIM_PYTHON=ON -DPython_EXECUTABLE=$(BIN)/python

.PHONY: help demo examples test test-c test-python test-slow test-libraries test-frameworks test-browser test-sanitized fuzz test-gpu matrix wheels wheelhouse lint format bench extension clean

help: ## list the targets
	@grep -h '^[a-z-]*:.*## ' Makefile | awk -F ':.*## ' '{ printf "%-16s%s\n", $$1, $$2 }'

demo: .venv/demo.installed extension ## run the example notebook in a real kernel
	$(BIN)/python examples/run.py examples/experiments.ipynb

examples: .venv/libraries.installed extension ## real work, with the usual mistakes: three more notebooks
	set -e; for name in $(or $(ONLY),fine_tuning vision cleaning_data); do \
	    $(BIN)/python examples/run.py examples/$$name.ipynb; \
	done

test: .venv/build.installed ## all that CI runs
	$(MAKE) -j 2 test-c .venv/test.installed
	$(MAKE) WERROR=ON lint test-python

test-c: .venv/build.installed ## the C core's tests, under the sanitizers
	tools/need cmocka
	set -e; for kind in address,undefined thread; do \
	    folder=build/$${kind%,*}; \
	    $(CONFIGURE) -B $$folder -DRECLAIM_TESTS=ON -DRECLAIM_WERROR=ON \
	        -DRECLAIM_SANITIZE=$$kind >/dev/null; \
	    MAKEFLAGS= cmake --build $$folder -- --quiet; \
	    ctest --test-dir $$folder --output-on-failure; \
	done

test-python: .venv/test.installed extension ## real kernels, real PyTorch, a simulated GPU
	-tools/need pkg-config c++ gfortran
	$(BIN)/python -m pytest -n 2 --dist loadfile --timeout 600 $(TESTS)

test-slow: .venv/test.installed extension ## long runs: installs, repeats, MPI, gigabytes
	tools/need gfortran mpif90 tmux zsh fish
	$(BIN)/python -m pytest -n 2 --dist loadfile -m slow --timeout 1800 $(TESTS)

test-libraries: .venv/libraries.installed extension ## real models, trainers, Dask and Optuna
	$(BIN)/python -m pytest -m libraries --timeout 1800 $(TESTS)

test-frameworks: .venv/frameworks.installed extension ## CuPy, JAX, TensorFlow, Keras and Polars
	$(BIN)/python -m pytest -m frameworks --timeout 1800 $(TESTS)

test-browser: .venv/browser.installed extension ## JupyterLab and report pages, in Chromium
	tools/need chromium
	$(BIN)/python -m pytest -m browser --timeout 900 $(TESTS)

test-sanitized: .venv/test.installed extension test-c ## also Python tests, with the extension under the sanitizers
	build/address/tests/c/starved/test_starved --slow
	tools/test-sanitized $(ONLY)

fuzz: .venv/build.installed ## each parser under libFuzzer, for SECONDS=60 each
	tools/need clang libfuzzer
	tools/fuzz $(or $(SECONDS),60) $(ONLY)

test-gpu: ## the GPU tests on a real device, with $(PYTHON)'s own PyTorch and no network
	PATH="$(subst $(BIN):,,$(PATH))" tools/test-gpu $(PYTHON)

matrix: .venv/cross.installed ## other systems, allocators, Pythons, IPythons and PyTorches
	tools/matrix $(ONLY)

wheels: .venv/wheels.installed ## the source archive and this system's wheels, in dist/; Linux needs Docker
	env -u PYTHONPATH $(BIN)/python -m build --sdist
	env -u PYTHONPATH cibuildwheel --output-dir dist $(if $(ONLY),--only $(ONLY)) \
	    $$(ls -t dist/*.tar.gz | head -n 1)

wheelhouse: ## fetch what test-gpu needs beyond PyTorch, for a machine with no network
	$(PYTHON) -m pip download -q -d wheelhouse --only-binary :all: \
	    $(if $(FOR_PYTHON),--python-version $(FOR_PYTHON)) pip pytest ipykernel psutil cloudpickle xxhash

lint: .venv/test.installed ## format, lint and type checks
	tools/need cmocka
	@clang-format --dry-run --Werror $(C_FILES)
	ruff format --check -q .
	ruff check -q .
	mypy
	$(CONFIGURE) -B build/lint $(WITH_PYTHON) -DRECLAIM_TESTS=ON >/dev/null
	tools/tidy

format: .venv/test.installed ## format the code in place
	@clang-format -i $(C_FILES)
	ruff check -q --fix-only .
	ruff format -q .

bench: LTO = ON
bench: .venv/bench.installed extension ## speed, beside no tool and beside the peers
	$(BIN)/python bench/run.py $(ONLY)

extension: .venv/build.installed ## build the extension in place, under python/reclaim/
	@$(CONFIGURE) -B build/python $(WITH_PYTHON) -DRECLAIM_IN_PLACE=ON \
	    -DCMAKE_BUILD_TYPE=Release -DRECLAIM_WERROR=$(WERROR) -DRECLAIM_LTO=$(LTO) >/dev/null
	@cmake --build build/python -- --quiet

clean: ## remove what was built, but not .venv/
	rm -rf build dist python/reclaim/*.so python/reclaim/bin

.venv/created:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q 'pip>=25.1'
	touch $@

.venv/%.installed: pyproject.toml .venv/created
	@echo "Installing the '$*' dependencies into .venv/; PyTorch takes some minutes"
	$(BIN)/python -m pip install -q --no-compile --group $*
	touch $@
