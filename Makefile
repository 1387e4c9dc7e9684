# Each target sets up the environment that it needs.
PYTHON ?= python3
DEV := .venv/bin
SOURCES := $(shell find csrc tools python -name '*.[ch]' -o -name '*.cu*' -o -name '*.py' ! -name _registry.py)

.PHONY: train build test test-slow lint conformance cuda sanitize test-ecosystem fuzz test-packages test-isas test-aarch64 test-all benchmark clean

# Installs mytorch as a user would, without PyTorch, and trains the digits example.
train: .venv-train/installed
	.venv-train/bin/python examples/train_digits.py $(ARGS)

.venv-train/installed: $(SOURCES) pyproject.toml setup.py
	$(PYTHON) -m venv .venv-train
	.venv-train/bin/pip install --quiet ".[examples]"
	touch $@

.venv/installed: pyproject.toml setup.py
	$(PYTHON) -m venv .venv
	$(DEV)/pip install --quiet --editable ".[test,dev]"
	touch $@

# Rebuilds in place whatever has changed.
build: .venv/installed
	$(DEV)/python -m tools.builder

test: build
	cd tests && ../$(DEV)/python -m ops.device_table
	$(DEV)/python -m pytest -q -n auto $(ARGS)

test-slow: build
	$(DEV)/python -m pytest -q -n auto -m slow $(ARGS)

lint: build
	$(DEV)/ruff check .
	$(DEV)/ruff format --check .
	$(DEV)/mypy
	find csrc tests -name '*.[ch]' -o -name '*.cu*' -o -name '*.[ch]pp' | xargs $(DEV)/clang-format --dry-run --Werror
	$(DEV)/python -m tools.tidy

# The slow checks. With SAMPLE=1 they run a fixed part.
conformance: build
	tests/conformance/check.sh $(DEV)/python $(if $(SAMPLE),sample,all)

cuda: build
	tests/cuda/check.sh $(DEV)/python $(if $(SAMPLE),sample,all)

sanitize: build
	tools/sanitize.sh $(DEV)/python $(if $(SAMPLE),sample,all)

# Other libraries on the alias. It downloads 6 GB of packages and four models, so it stands apart.
test-ecosystem: .venv-ecosystem/installed
	.venv-ecosystem/bin/python -m pytest -q tests/ecosystem $(ARGS)

.venv-ecosystem/installed: $(SOURCES) pyproject.toml setup.py
	$(PYTHON) -m venv .venv-ecosystem
	.venv-ecosystem/bin/pip install --quiet ".[ecosystem]"
	touch $@

# Each of these takes half an hour or more, so they stand apart too.
fuzz: build
	$(DEV)/pip install --quiet atheris==3.0.0
	tools/sanitize.sh $(DEV)/python fuzz $(or $(SECONDS),600) $(ARGS)

test-packages: .venv/installed
	$(DEV)/pip install --quiet auditwheel patchelf uv
	$(DEV)/python -m tools.check_packages $(PYTHONS)

# The tests again, on each narrower instruction set that this processor has.
test-isas: build
	for isa in default $$(grep -qw avx512vl /proc/cpuinfo && echo avx2); do \
	    MYTORCH_CPU_CAPABILITY=$$isa $(DEV)/python -m pytest -q -n auto $(ARGS) || exit; \
	done

test-aarch64:
	tools/check_aarch64.sh $(ARGS)

test-all: test test-slow lint conformance cuda sanitize

benchmark: build
	$(DEV)/python benchmarks/startup.py
	$(DEV)/python benchmarks/run.py $(ARGS)

benchmark-%: build
	$(DEV)/python benchmarks/$*.py $(ARGS)

clean:
	rm -rf build .venv .venv-train .venv-ecosystem python/*.egg-info python/mytorch/_C* python/mytorch/lib python/mytorch/_registry.py
