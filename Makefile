BIN := .venv/bin

.PHONY: demo test test-unoptimised test-optimised lint docs notebooks benchmarks lock

demo: .venv/installed
	$(BIN)/movejax demo

# Most of the tests' time is compiling, which LLVM's optimiser doubles. These files keep it, as users do:
# the core's, and those that spend longer running than compiling.
OPTIMISED := tests/test_hmmm.py tests/kernels/test_markov.py tests/kernels/test_semimarkov.py \
	tests/test_errors.py tests/test_reference.py tests/posterior/test_hmmm.py

# Side by side, so that no core idles while either run ends.
test: .venv/developing
	$(MAKE) -j2 test-unoptimised test-optimised

test-unoptimised: .venv/developing
	XLA_FLAGS=--xla_backend_optimization_level=0 $(BIN)/pytest -n auto --dist loadfile $(OPTIMISED:%=--ignore %)

test-optimised: .venv/developing
	$(BIN)/pytest $(OPTIMISED)

lint: .venv/developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/ty check movejax
	$(BIN)/lint-imports

docs: .venv/developing
	$(BIN)/python -m zensical build --clean --strict

notebooks: .venv/developing
	$(BIN)/python notebooks/execute.py

benchmarks: .venv/installed
	$(BIN)/python -m benchmarks

lock:
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-annotate --no-header \
		pyproject.toml --output-file requirements.lock

.venv/installed: pyproject.toml requirements.lock
	python3 -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable .
	touch $@

.venv/developing: .venv/installed
	$(BIN)/pip install --quiet --constraint requirements.lock --editable ".[dev]"
	touch $@
