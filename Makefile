PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/installed

# Every job of the workflow is a new interpreter, which should not compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: all test check lint schema reference gpu gpu-data

all: $(INSTALLED)
	$(BIN)/snakemake --cores 4 results/fashion/sanity.png

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install torch==2.14.1 torchvision==0.29.1 -e '.[dev]'
	touch $@

test: $(INSTALLED)
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder

check: lint
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow"

schema: $(INSTALLED)
	$(BIN)/python -P -m ghost.workflow.settings > workflow/config.schema.yaml

reference: $(INSTALLED)
	$(BIN)/python -P scripts/reference.py docs/reference.md

node_modules/installed: package-lock.json
	npm ci --no-audit --no-fund
	touch $@

lint: $(INSTALLED) node_modules/installed build/package
	node_modules/.bin/biome ci --error-on-warnings
	node_modules/.bin/tsc
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cd build/package && $(abspath $(BIN))/mypy --config-file ../../pyproject.toml \
		--cache-dir ../../.mypy_cache -p ghost
	cd build/package && $(abspath $(BIN))/lint-imports --config ../../pyproject.toml --no-cache
	$(BIN)/snakefmt --check Snakefile workflow

# The package in its installed shape, for mypy and the check of its layers.
.PHONY: build/package
build/package:
	rm -rf $@ && mkdir -p $@
	cp -R ghost $@/ && cp -R kernels workflow Snakefile $@/ghost/

# Run this where there is a network, then take data/ along to the GPU. It holds Fashion-MNIST, the
# default backbone in half precision, and the libraries that PyTorch's usual companions leave out.
GPU_PYTHON_VERSION ?= 3.12
gpu-data: $(INSTALLED)
	rm -rf data/wheels && mkdir -p data/fashion
	$(BIN)/python -m pip download -q --dest data/wheels --only-binary :all: \
		--python-version $(GPU_PYTHON_VERSION) pydantic platformdirs
	$(BIN)/python -m pip download -q --dest data/wheels --only-binary :all: \
		--python-version $(GPU_PYTHON_VERSION) --no-deps pycocotools
	cp "$$($(BIN)/python -P -c 'from ghost.formats.fetch import fetch; print(fetch("fashion"))' | tail -n 1)"/*.gz data/fashion/
	$(BIN)/python -P -c 'from transformers import AutoModel; \
		AutoModel.from_pretrained("facebook/dinov2-small").half().save_pretrained("data/backbone")'
	$(BIN)/python -m zipfile -c data/backbone.zip data/backbone && rm -r data/backbone

DEVICE ?= cuda
GPU_PYTHON ?= $(if $(wildcard $(INSTALLED)),$(BIN)/python,$(PYTHON))
gpu:
	$(GPU_PYTHON) scripts/gpu.py --device $(DEVICE) $(BENCH_FLAGS)
