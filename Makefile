PYTHON ?= python3
VENV ?= .venv
THREADS ?= 1
BASE ?= HEAD~1
ONLY ?=
REFERENCE ?= $(BAYESFAST_DATA)/16s/rdp_trainset19.fasta.xz
READS ?= $(BAYESFAST_DATA)/16s/miseq_v4.fasta.gz
export PATH := $(abspath $(VENV))/bin:$(PATH)

SOURCES := pyproject.toml meson.build meson.options $(shell find src -type f -not -name '*.pyc')
# These variables, where set, slow the peers down.
UNSET := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE
TIMED := $(UNSET) POLARS_MAX_THREADS=$(THREADS) $(VENV)/bin/python

.PHONY: demo test lint docs bench compare targets quality rdp serving sanitize portable packaging clean

demo: $(VENV)/.installed
	$(TIMED) examples/demo.py

test: $(VENV)/.installed $(VENV)/.test
	$(VENV)/bin/pytest -q -n auto --dist loadgroup

lint: $(VENV)/.installed $(VENV)/.test $(VENV)/.lint
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/cython-lint $(shell find src -name '*.pyx' -o -name '*.pxd')
	$(VENV)/bin/mypy
	$(VENV)/bin/python tools/check_stubs.py
	$(VENV)/bin/lint-imports --no-cache

docs: $(VENV)/.docs
	$(VENV)/bin/mkdocs build --quiet --strict --site-dir build/docs

# Only bayesfast's own time and memory can fail this; its peers are there for context.
bench: $(VENV)/.bench
	$(VENV)/bin/asv machine --yes >/dev/null
	$(UNSET) POLARS_MAX_THREADS=1 $(VENV)/bin/asv continuous --factor 1.3 --interleave-rounds --only-changed \
		--bench '$(ONLY).*\.(time_bayesfast|track_peak_memory)' $(BASE) HEAD

compare: $(VENV)/.installed $(VENV)/.bench
	$(TIMED) -m benchmarks.compare --threads $(THREADS) '$(ONLY)'

targets: $(VENV)/.installed $(VENV)/.bench
	$(TIMED) -m benchmarks.targets '$(ONLY)'

quality: $(VENV)/.installed $(VENV)/.bench
	$(TIMED) -m benchmarks.quality '$(ONLY)'

rdp: $(VENV)/.installed $(VENV)/.bench
	$(TIMED) -m benchmarks.rdp '$(REFERENCE)' '$(READS)'

serving: $(VENV)/.installed $(VENV)/.bench
	$(TIMED) -m benchmarks.serving

sanitize portable packaging: $(VENV)/.installed $(VENV)/.test
	bash tools/builds.sh $@

clean:
	rm -rf $(VENV) build .asv

$(VENV)/.created:
	$(PYTHON) -m venv $(VENV)
	touch $@

$(addprefix $(VENV)/.,build test lint bench docs): $(VENV)/.%: pyproject.toml $(VENV)/.created
	$(VENV)/bin/pip install -q --group $*
	touch $@

# The build folder is kept, so that only changed kernels compile again.
$(VENV)/.installed: $(SOURCES) $(VENV)/.build
	@echo "Building bayesfast; the first time takes a few minutes."
	$(VENV)/bin/pip install -q --no-build-isolation -Cbuild-dir=$(VENV)/build .
	touch $@
