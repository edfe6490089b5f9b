PYTHON ?= python3
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(PATH)

SOURCES := pyproject.toml meson.build meson.options $(shell find src -type f -not -name '*.pyc')
# These variables, where set, slow the peers down.
TIMED := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(VENV)/bin/python

.PHONY: demo test lint targets serving sanitize portable packaging clean

demo: $(VENV)/.installed
	$(TIMED) examples/demo.py

test: $(VENV)/.installed $(VENV)/.test
	$(VENV)/bin/pytest -q -n auto --dist loadgroup

lint: $(VENV)/.installed $(VENV)/.test $(VENV)/.lint
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/cython-lint $(shell find src -name '*.pyx' -o -name '*.pxd' -o -name '*.pxi')
	$(VENV)/bin/mypy

targets: $(VENV)/.installed $(VENV)/.bench
	$(TIMED) -m benchmarks.targets

serving: $(VENV)/.installed $(VENV)/.bench
	$(TIMED) -m benchmarks.serving

sanitize portable packaging: $(VENV)/.installed $(VENV)/.test
	bash tools/builds.sh $@

clean:
	rm -rf $(VENV) build .asv

$(VENV)/.created:
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install -q 'pip>=25.1'
	touch $@

$(addprefix $(VENV)/.,build test lint bench): $(VENV)/.%: pyproject.toml $(VENV)/.created
	$(VENV)/bin/pip install -q --group $*
	touch $@

# The build folder is kept, so that only changed kernels compile again.
$(VENV)/.installed: $(SOURCES) $(VENV)/.build
	@echo "Building bayesfast; the first time takes a few minutes."
	$(VENV)/bin/pip install -q --no-build-isolation -Cbuild-dir=$(VENV)/build .
	touch $@
