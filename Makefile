# Every target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
SOURCES := pyproject.toml CMakeLists.txt $(shell find cmake cpp python -type f ! -name '*.pyc' ! -name '*.so')
CPP := $(filter cpp/%,$(SOURCES))
# The tests whose results depend on the compiled kernels.
KERNEL_TESTS := $(addprefix tests/test_,$(addsuffix .py,descent batches covariance prediction logistic many_classes least_squares hard_inputs inputs stored))
comma := ,

.PHONY: demo docs figures test test-hard test-oldest test-newest test-sklearn lint format bench sweep test-asan test-tsan test-emulated test-packages clean

# Only the instruction set that this machine will run, unless all are built already.
demo: .venv/installed$(if $(wildcard .venv/installed),,-native)
	$(BIN)/python examples/polynomial_descent.py
	$(BIN)/python examples/logistic_voronoi.py

test: .venv/installed .venv/extra-test .venv/extra-test-export
	$(BIN)/python -m pytest
	for isa in $$($(BIN)/python -c 'from vorofit._core._processor import instruction_sets as s; print(*s()[:-1])'); do \
	  echo "VOROFIT_ISA=$$isa"; VOROFIT_ISA=$$isa $(BIN)/python -m pytest -q $(KERNEL_TESTS) || exit 1; \
	done

# Thousands of hard logistic fits, each judged by the oracle. ARGS=--help lists the options.
test-hard: .venv/installed .venv/extra-test
	$(BIN)/python tests/hard_fits.py $(ARGS)

# The suite in an environment of its own. $(1): Python, $(2): a filter for the requirements,
# $(3): arguments of pytest
define in_own_environment
	$(1) -m venv --clear build/$@/environment
	$(call requirements,(*file["project"]["dependencies"]$(comma) *file["project"]["optional-dependencies"]["test"])) \
	  | $(2) > build/$@/requirements.txt
	build/$@/environment/bin/pip install --quiet --requirement build/$@/requirements.txt . \
	  -Ccmake.define.VOROFIT_ISAS=native
	build/$@/environment/bin/python -m pytest -q $(3)
endef

# Each dependency at its floor. Their own dependencies have moved on, and warn about them.
test-oldest: .venv/base
	$(call in_own_environment,$(PYTHON),sed -E 's/>=([0-9.]+)/==\1.*/',-W ignore::DeprecationWarning)

# NEWEST names the Python; pip takes the newest releases that support it.
NEWEST ?= python3.15
test-newest: .venv/base
	$(call in_own_environment,$(NEWEST),cat)

# scikit-learn's own tests of these classes, with ours in their place. IN=build/test-newest/environment
# runs those of that release.
IN ?= .venv
test-sklearn: .venv/installed .venv/extra-test
	$(IN)/bin/python tests/swapped_in.py $(ARGS)

docs: .venv/extra-docs
	PATH=$(CURDIR)/$(BIN):$$PATH mkdocs build

# Runs the tutorials, and keeps what they draw in docs/tutorials.
figures: .venv/installed .venv/extra-test
	$(BIN)/python tests/test_docs.py

lint: .venv/extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(CPP)

format: .venv/extra-lint
	$(BIN)/ruff check --select I --fix .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(CPP)

# These two variables hold OpenBLAS to older kernels, which would slow the peers.
FAIR := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE
# PEERS=no races numpy and scikit-learn alone.
BENCH_NEEDS := .venv/installed .venv/extra-test $(if $(filter no,$(PEERS)),,.venv/extra-bench)

# adelie needs numpy 1, and so a Python up to 3.12. ADELIE= names one, to race it too.
bench: $(BENCH_NEEDS) $(if $(ADELIE),build/adelie)
	$(FAIR) $(if $(ADELIE),VOROFIT_ADELIE=$(CURDIR)/build/adelie/bin/python) $(BIN)/python -m pytest benchmarks$(if $(GROUP),/test_$(GROUP).py) $(ARGS)

build/adelie:
	$(ADELIE) -m venv $@
	$@/bin/pip install --quiet adelie

sweep: $(BENCH_NEEDS)
	$(FAIR) $(BIN)/python benchmarks/sweep.py $(ARGS)

# Python itself is not instrumented, so the sanitizer's library has to be loaded first.
# $(1): sanitizers, $(2): library, $(3): arguments of pytest
define sanitized
	$(BIN)/pip install --quiet --no-build-isolation --no-deps --upgrade --target build/$@/site . \
	  -Cbuild-dir=build/$@/cmake -Cinstall.strip=false -Ccmake.define.VOROFIT_SANITIZE=$(1) \
	  -Ccmake.define.VOROFIT_ISAS=$$($(BIN)/python -c 'import vorofit; print(vorofit.info()["isa"])')
	PYTHONPATH=$(CURDIR)/build/$@/site OPENBLAS_NUM_THREADS=1 setarch -R env \
	  LD_PRELOAD="$$($(CXX) -print-file-name=$(2)) $$($(CXX) -print-file-name=libstdc++.so)" \
	  ASAN_OPTIONS=detect_leaks=0 TSAN_OPTIONS="halt_on_error=1 die_after_fork=0" \
	  $(BIN)/python -m pytest -q --capture=sys $(3)
endef

test-asan: .venv/installed .venv/extra-test
	$(call sanitized,address$(comma)undefined,libasan.so,-m 'not caps_memory')

test-tsan: .venv/installed .venv/extra-test
	$(call sanitized,thread,libtsan.so,tests/test_threads.py)

# Needs qemu-user. Nehalem has no AVX.
test-emulated: .venv/installed .venv/extra-test
	$(FAIR) qemu-x86_64 -cpu Nehalem $(BIN)/python -c 'import vorofit; assert vorofit.info()["isa"] == "baseline"'
	$(FAIR) qemu-x86_64 -cpu Nehalem $(BIN)/python -m pytest -q tests/test_descent.py tests/test_prediction.py tests/test_stored.py

test-packages: .venv/extra-test
	$(BIN)/python tests/check_packages.py $(or $(PYTHONS),python3.14 python3.15)

clean:
	rm -rf .venv build dist figures

requirements = $(BIN)/python -c 'import tomllib; file = tomllib.load(open("pyproject.toml", "rb")); print(*$(1), sep="\n")'

.venv/base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(call requirements,(*file["build-system"]["requires"]$(comma) *file["project"]["dependencies"]$(comma) "cmake"$(comma) "ninja")) > $@.txt
	$(BIN)/pip install --quiet --requirement $@.txt
	touch $@

.venv/extra-%: .venv/base
	$(call requirements,file["project"]["optional-dependencies"]["$*"]) > $@.txt
	$(BIN)/pip install --quiet --requirement $@.txt
	touch $@

# Without isolation and in a kept folder, so that a change rebuilds only what it touches.
# ISAS=avx2 builds one instruction set.
# $(1): the instruction sets
define install
	@echo "Building vorofit; the first time takes a few minutes."
	$(BIN)/pip install --quiet --no-build-isolation --no-deps --force-reinstall . -Cbuild-dir=build/cmake \
	  -Ccmake.define.VOROFIT_ISAS="$(1)" -Ccmake.define.VOROFIT_WARNINGS_AS_ERRORS=$(if $(STRICT),ON,OFF)
	touch $@
endef

.venv/installed: .venv/base $(SOURCES)
	$(call install,$(ISAS))

.venv/installed-native: .venv/base $(SOURCES)
	$(call install,native)
