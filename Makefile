# Each target sets up what it needs in .venv. Only Python 3.11 or later and a C++ compiler are assumed.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet
export PATH := $(CURDIR)/$(BIN):$(PATH)

CORE_CHECKS := asan tsan eigen-only clang eigen5 aarch64 no-avx short-long-double
.PHONY: demo test test-heavy properties test-large bench lint install fuzz clean windows macos minimums
.PHONY: lint-workflow arm-tools $(CORE_CHECKS)

demo: install .venv/has-demo
	$(BIN)/python python/examples/eigenfaces.py $(DATA)

test: install .venv/has-test
	$(BIN)/cmake --build build/python
	$(CTEST) build/python
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4

# With PyTorch, ONNX, scanpy and faiss.
test-heavy: install .venv/has-heavy
	$(BIN)/python -m pytest tests/heavy

properties: install .venv/has-test
	HYPOTHESIS_PROFILE=long $(BIN)/python -m pytest tests/test_properties.py

test-large: install .venv/has-test
	$(BIN)/python -m pytest -m large

bench: install .venv/has-bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python bench/run.py $(WORKLOADS)

lint: .venv/has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	find bench cpp python -name '*.[ch]pp' -o -name '*.h' | xargs $(BIN)/clang-format --dry-run --Werror
	.ci/tidy $(FROM_VENV)

# actionlint is not on PyPI, so this needs micromamba.
lint-workflow:
	test -d build/$@ || micromamba create --quiet --yes --prefix $(CURDIR)/build/$@ \
	  --override-channels --channel conda-forge actionlint
	PATH=build/$@/bin:$$PATH actionlint

# Editable, and built in a folder that stays, so that only what changed is compiled again.
install: .venv/ready
	@echo "Building eigenpca; the first time takes a few minutes."
	@$(PIP) --no-build-isolation --editable . \
	  -Cbuild-dir=build/python -Ccmake.define.EIGENPCA_TESTS=ON

clean:
	rm -rf .venv build dist wheelhouse eigenfaces.png

# Each script says what it does.
windows macos minimums:
	.ci/$@

# The C++ tests in other configurations. docs/platforms.md lists the system packages that each needs.
CORES = $(shell getconf _NPROCESSORS_ONLN)
CONFIGURE = $(BIN)/cmake -S . -B build/$@ -G Ninja
CTEST = $(BIN)/ctest --output-on-failure --no-tests=error --parallel $(CORES) --test-dir
FROM_VENV = -DCMAKE_PREFIX_PATH="$(shell $(BIN)/python -c 'import site; print(site.getsitepackages()[0])')"
CHECKED = -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="-O1 -g1 $(1)"
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_SECONDS ?= 600

asan: OPTIONS = $(FROM_VENV) $(call CHECKED,$(SANITIZERS))
tsan: OPTIONS = $(FROM_VENV) $(call CHECKED,-fsanitize=thread)
eigen-only: OPTIONS = $(FROM_VENV) -DEIGENPCA_LAPACK=OFF
clang: OPTIONS = $(FROM_VENV) -DCMAKE_CXX_COMPILER=clang++
eigen5: OPTIONS = -DEIGENPCA_LAPACK=OFF \
  -DEigen3_ROOT="$(or $(EIGEN5),$(error name Eigen 5's prefix: make eigen5 EIGEN5=PATH))"
aarch64: OPTIONS = -DEIGENPCA_LAPACK=OFF --toolchain cmake/toolchains/aarch64.cmake
# As with MSVC and on Apple silicon. The flag is for x86-64.
short-long-double: OPTIONS = $(FROM_VENV) -DCMAKE_CXX_FLAGS=-mlong-double-64
# OPENBLAS_CORETYPE would force instructions that the emulated processor lacks.
no-avx: OPTIONS = $(FROM_VENV) -DCMAKE_TEST_LAUNCHER="env;-uOPENBLAS_CORETYPE;qemu-x86_64;-cpu;Nehalem"

$(CORE_CHECKS): .venv/ready
	$(CONFIGURE) $(OPTIONS)
	$(BIN)/cmake --build build/$@
	$(CTEST) build/$@
	$(THEN)

# The NEON kernels' loops keep their tiles in registers, and a processor without dot products runs.
aarch64: THEN = aarch64-linux-gnu-objdump --disassemble --demangle --no-show-raw-insn \
  $$(find build/$@ -path '*neon*' -name '*.o') | $(BIN)/python .ci/check_registers.py && \
  qemu-aarch64 -cpu cortex-a53 -L /usr/aarch64-linux-gnu build/$@/cpp/tests/eigenpca_part_tests whole_numbers
aarch64: arm-tools
arm-tools:
	.ci/packages g++-aarch64-linux-gnu qemu-user libeigen3-dev

fuzz: .venv/ready
	$(CONFIGURE) $(FROM_VENV) -DCMAKE_CXX_COMPILER=clang++ -DEIGENPCA_FUZZ=ON \
	  $(call CHECKED,$(SANITIZERS) -fsanitize=fuzzer-no-link)
	$(BIN)/cmake --build build/$@ --target eigenpca_fuzz
	mkdir -p build/$@/corpus
	build/$@/cpp/tests/eigenpca_fuzz -max_total_time=$(FUZZ_SECONDS) -max_len=1024 \
	  -artifact_prefix=build/$@/ build/$@/corpus tests/data

# The environment: the build requirements first, then one dependency group at a time.
.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -c 'import tomllib; file = open("$<", "rb"); \
	  print(*tomllib.load(file)["build-system"]["requires"], sep="\n")' > .venv/requirements.txt
	$(PIP) 'pip>=25.1' 'cmake>=3.29' ninja -r .venv/requirements.txt
	touch $@

.venv/has-%: .venv/ready
	$(PIP) --group $*
	touch $@
