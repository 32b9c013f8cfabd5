PYTHON ?= python3
BIN := .venv/bin
SELECT ?= not slow

.PHONY: demo test sanitize mutants lint benchmark pictures

demo: .venv/installed
	$(BIN)/tmnn compile machines/increment.tm -o .venv/increment.npz
	$(BIN)/tmnn run .venv/increment.npz --input 1011
	$(BIN)/tmnn trace .venv/increment.npz --input 1011
	$(BIN)/tmnn check machines/increment.tm .venv/increment.npz
	$(BIN)/tmnn run bb5 --max-steps 50000000 > /dev/null

# Each of the workers has a core to itself, so numpy's threads would only compete.
test: .venv/installed-dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto -m '$(SELECT)'

# The kernel's and the engines' tests, on a copy of the package whose kernel checks its every access.
sanitize: .venv/installed-dev
	rm -rf .venv/sanitized && mkdir .venv/sanitized && cp -R tmnn tests benchmarks pyproject.toml .venv/sanitized
	cd .venv/sanitized && cp -R ../../grammars ../../machines tmnn && rm -f tmnn/kernel/*.so
	$(CC) -shared -fPIC -O1 -g -Wall -Wextra -Werror -fsanitize=address,undefined -fno-sanitize-recover=all \
		-I"$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("include"))')" \
		tmnn/kernel/native.c -o .venv/sanitized/tmnn/kernel/native.so
	cd .venv/sanitized && LD_PRELOAD="$$($(CC) -print-file-name=libasan.so)" ASAN_OPTIONS=detect_leaks=0 \
		PYTHONMALLOC=malloc TMNN_NO_SKIPS=1 ../bin/python -m pytest --capture=sys -k native tests/kernel tests/clip/test_engines.py tests/stock

mutants: .venv/installed-dev
	TMNN_MUTANTS=1000 $(BIN)/pytest -n auto -m '' -rP tests/clip/proof/test_mutants.py tests/checking/test_pushdown_grading.py

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy $$($(BIN)/python -c 'import torch' 2> /dev/null || echo --exclude torch)
	$(BIN)/lint-imports

# In an environment of its own: lark starts more slowly beside the tools of the dev extra.
benchmark:
	$(PYTHON) -m venv .venv/benchmark
	.venv/benchmark/bin/python -m pip install --quiet --disable-pip-version-check --editable ".[benchmark]"
	OPENBLAS_NUM_THREADS=1 .venv/benchmark/bin/python -m benchmarks

# The page's screenshot also needs chromium and chromedriver on the PATH.
pictures: .venv/installed-plot .venv/installed-torch
	$(BIN)/python -m pip install --quiet --disable-pip-version-check selenium
	for script in docs/pictures/draw_*.py; do PYTHONPATH=. $(BIN)/python $$script || exit; done

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml $(wildcard tmnn/*/*.c) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/installed-%: pyproject.toml $(wildcard tmnn/*/*.c) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@
