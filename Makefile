PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := pip install -q --disable-pip-version-check
SOURCES := pyproject.toml CMakeLists.txt $(wildcard src/native/*)
SLOW := $(wildcard tests/*/test_fuzz_*.py) tests/reasoning/test_brute_force.py tests/learners tests/mining
.PHONY: docs demo test test-slow test-importers lint bench fuzz sanitize
.PRECIOUS: $(VENV)/.with-%

demo: $(VENV)/.with-xgboost
	$(BIN)/suffice demo

test: $(VENV)/.with-test
	$(BIN)/pytest -q -n 2 $(addprefix --ignore=,$(SLOW))

test-slow: $(VENV)/.with-test
	$(BIN)/pytest -q -n 2 $(SLOW)

test-importers: $(VENV)/.with-importers
	$(BIN)/pytest -q -n 2 tests/importers --ignore tests/importers/test_fuzz_models.py

lint: $(VENV)/.with-test $(VENV)/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/.with-test
	$(BIN)/python docs/make_api.py

bench: $(VENV)/.with-bench
	$(BIN)/python -m benchmarks.speed

# New random damage each time, and much more of it than the tests do.
fuzz: $(VENV)/.with-test
	FUZZ_SEED=$$$$ FUZZ_SCALE=20 $(BIN)/pytest -q -n 2 tests/*/test_fuzz_*.py

# The extension's tests under AddressSanitizer and UBSan, on Linux with GCC. Python itself leaks by design.
sanitize:
	$(PYTHON) -m venv $(VENV)-sanitize
	$(VENV)-sanitize/bin/$(PIP) ".[xgboost]" catboost hypothesis polars pytest pytest-timeout \
		-C cmake.define.SUFFICE_SANITIZE=ON -C cmake.build-type=RelWithDebInfo -C install.strip=false
	ASAN_OPTIONS=detect_leaks=0 LD_PRELOAD="$$(c++ -print-file-name=libasan.so) $$(c++ -print-file-name=libstdc++.so)" \
		$(VENV)-sanitize/bin/pytest -q --capture=sys $(wildcard $(patsubst %,tests/*/test_%.py,search blends broad bad_input forests xgboost real_data explainer smallest checker))

# An editable install with one of the extras in pyproject.toml.
$(VENV)/.with-%: $(SOURCES)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/$(PIP) -e ".[$*]" -C build-dir=build/editable
	touch $@
