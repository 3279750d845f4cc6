# `make demo` needs only Python 3.11 or later. `make test` also installs R and Chromium; see r.mk.

PYTHON ?= python3
# The built package is installed and tested with this interpreter, so name a second version here.
OTHER_PYTHON ?= $(PYTHON)
VENV ?= .venv
OTHER_VENV := .venv-installed
OLDEST_VENV := .venv-oldest
UV := $(VENV)/bin/uv
INSTALL := $(UV) pip install --quiet --compile-bytecode
# rpy2's newer interface needs symbols that R 4.2 lacks.
RPY2_PIN = $(shell Rscript --version 2>&1 | grep -q 'version 4\.2\.' && echo "'rpy2-rinterface<3.6.6'")

.PHONY: demo test test-setup lint site docs python-test installed-test oldest-test benchmark scoreboard

demo: $(VENV)/core-installed
	$(VENV)/bin/stratomics run --example --out demo --force

# Two lanes of about equal length, one for each core of a small machine.
test: test-setup
	$(MAKE) --jobs=2 --output-sync=target --no-print-directory python-test lint site r-test installed-test r-test-current oldest-test

$(VENV)/bin/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/core-installed: pyproject.toml | $(VENV)/bin/python
	$(VENV)/bin/python -m pip install --quiet --editable .
	touch $@

$(UV): | $(VENV)/bin/python
	$(VENV)/bin/python -m pip install --quiet uv

$(VENV)/tests-installed: pyproject.toml | $(UV) r-setup
	$(INSTALL) --python $(VENV) --editable '.[r,dask]' --group test --group docs $(RPY2_PIN)
	touch $@ $(VENV)/core-installed

test-setup: $(VENV)/tests-installed

lint: test-setup
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	PYTHONPATH=tests $(VENV)/bin/lint-imports --no-cache

# A broken link, anchor or docstring fails here; tests/test_docs.py runs the examples.
site: test-setup
	$(VENV)/bin/sphinx-build --quiet --fail-on-warning docs build/site

docs: site
	$(VENV)/bin/pytest tests/test_docs.py

python-test: test-setup
	$(VENV)/bin/pytest

# Away from the checkout: the main job from a git URL, then the main job and the tests from a wheel.
installed-test: test-setup
	$(UV) venv --quiet --clear --python $(OTHER_PYTHON) $(OTHER_VENV)
	@set -ex; work=$$(mktemp -d); trap 'rm -rf "$$work"' EXIT; bin="$(abspath $(OTHER_VENV))/bin"; \
	$(INSTALL) --python $(OTHER_VENV) "git+file://$(CURDIR)"; \
	(cd "$$work" && "$$bin/stratomics" run --example --out from-git && test -s from-git/report.html); \
	$(UV) build --quiet --wheel --out-dir "$$work"; \
	$(INSTALL) --python $(OTHER_VENV) --reinstall-package stratomics "$$(echo "$$work"/*.whl)[r,dask]" \
		--group test $(RPY2_PIN); \
	(cd "$$work" && "$$bin/stratomics" run --example --out from-wheel && test -s from-wheel/report.html); \
	"$$bin/pytest" -p no:cacheprovider -m 'not slow'

# The oldest version of each dependency that pyproject.toml allows, on the whole job.
oldest-test: test-setup
	$(UV) venv --quiet --clear --python $(VENV) $(OLDEST_VENV)
	$(UV) pip install --quiet --python $(OLDEST_VENV) --resolution lowest-direct .
	$(UV) pip install --quiet --python $(OLDEST_VENV) hypothesis pytest
	$(OLDEST_VENV)/bin/pytest -p no:cacheprovider tests/test_main_job.py

$(VENV)/peers-installed: $(VENV)/core-installed | $(UV)
	$(INSTALL) --python $(VENV) --group benchmark
	touch $@

benchmark: $(VENV)/peers-installed
	$(VENV)/bin/python benchmarks/whole_fit.py
	$(VENV)/bin/python benchmarks/whole_runs.py
	$(VENV)/bin/python benchmarks/fusion_speed.py $(if $(MDIPP),--mdipp $(MDIPP))

scoreboard: $(VENV)/peers-installed
	$(VENV)/bin/python benchmarks/scoreboard.py

include r.mk
