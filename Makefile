# Every target sets up .venv if it has to. CONTRIBUTING.md describes them.
VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin
READY := .venv/.ready
INSTALL = $(BIN)/pip install -q
QUARTO_ENV ?= .quarto-env

.PHONY: help setup demo test lint format export graphs embeddings taggers bench docs preview

help:
	@sed -n 's/^\([a-z]*\):.*## /make \1: /p' Makefile

setup: $(READY) ## create or refresh .venv

# A .venv of another Python is made anew; uv fetches the right one if it is missing. On Linux, PyPI's torch brings
# several GB of CUDA libraries, so without an NVIDIA driver PyTorch's CPU build is tried first.
$(READY): settings.ini setup.py .python-version
	@$(BIN)/python -V 2>/dev/null | grep -qF " $(VERSION)." && test -x $(BIN)/pip \
	|| { $(PYTHON) -V 2>/dev/null | grep -qF " $(VERSION)." && $(PYTHON) -m venv --clear .venv; } \
	|| { command -v uv >/dev/null && uv venv --clear --seed .venv; } \
	|| { echo "Python $(VERSION) is needed. Install it, or install uv (https://docs.astral.sh/uv/), which fetches it."; exit 1; }
	@if [ "$$(uname)" = Linux ] && ! command -v nvidia-smi >/dev/null; then \
		$(BIN)/pip install -q --no-deps --retries 0 --index-url https://download.pytorch.org/whl/cpu torch 2>/dev/null \
		|| echo "PyTorch's CPU build is out of reach: taking PyPI's, which also runs on a CPU"; \
	fi
	$(INSTALL) -e ".[dev]"
	@touch $@

demo: $(READY) ## train on the bundled sample, score the tagger and tag a judgment
	$(BIN)/legal-lt train sample/train --out demo/model --overwrite
	$(BIN)/legal-lt evaluate sample/test --model demo/model
	$(BIN)/legal-lt tag legal_lt/assets/sample/judgment.txt --model demo/model

# Hundreds of processes import the package, so they must be free to keep its bytecode.
test: $(READY) ## run the notebooks and tests/; ARGS="-k corpus" picks some
	OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest -n logical --maxprocesses 4 --dist worksteal $(ARGS)

lint: $(READY) ## check style and types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

format: $(READY) ## fix the style, then export
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	@$(MAKE) --no-print-directory export

export: $(READY) ## write legal_lt/ anew from the notebooks, and clean them
	find legal_lt -name '*.py' ! -path 'legal_lt/assets/*' -delete
	$(BIN)/nbdev-export
	$(BIN)/nbdev-clean

graphs: $(READY) ## trace the usual light networks into the package, after a change to one
	$(BIN)/python -c "from legal_lt.models.onnx.stored import store_graphs; store_graphs()"

embeddings: $(READY) ## reduce bert-base-chinese's embeddings into the package again
	OMP_NUM_THREADS=1 $(BIN)/python -c "from legal_lt.models.embeddings import store_embeddings; store_embeddings()"

taggers: $(READY) ## rebuild the taggers that ship in the package; commit them seldom
	$(BIN)/legal-lt bundle --out legal_lt/assets/taggers --overwrite
	$(BIN)/legal-lt bench cases

BENCH ?= tagging fast-training export

bench: $(READY) ## time legal_lt beside its peers, on an idle CPU; BENCH="export" picks some
	$(INSTALL) -e ".[bench]"
	for name in $(BENCH); do CUDA_VISIBLE_DEVICES= $(BIN)/legal-lt bench $$name || exit; done

# conda-forge's Quarto works only with its environment active.
ifeq ($(shell command -v quarto),)
WITH_QUARTO := micromamba run -p $(abspath $(QUARTO_ENV))
docs: $(QUARTO_ENV)/bin/quarto
endif

$(QUARTO_ENV)/bin/quarto:
	@command -v micromamba >/dev/null || { \
		echo "The docs need Quarto: install it from https://quarto.org/docs/get-started/, or install micromamba."; exit 1; }
	micromamba create -q -y -p $(abspath $(QUARTO_ENV)) -c conda-forge quarto=1.9

docs: $(READY) ## redraw the results pages and the API reference, and build the site into _docs/
	$(BIN)/nbdev-test nbs/results --save
	$(BIN)/nbdev-clean --fname nbs/results
	$(BIN)/nbdev-test nbs/reference/api.ipynb --save
	$(BIN)/nbdev-clean --fname nbs/reference/api.ipynb
	$(WITH_QUARTO) $(BIN)/nbdev-docs

preview: $(READY) ## serve _docs/ on this machine; search needs a server
	$(BIN)/python -m http.server --bind 127.0.0.1 --directory _docs
