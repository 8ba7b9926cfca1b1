PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/installed

# Every job of the workflow is a new interpreter, which should not compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: all test check lint schema gpu gpu-data gpu-headline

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

# The package in its installed shape, for mypy and for machines that cannot install it.
.PHONY: build/package
build/package:
	rm -rf $@ && mkdir -p $@
	cp -R ghost $@/ && cp -R kernels workflow Snakefile $@/ghost/

# Run this where there is a network, then take data/ along to the GPU. It holds Fashion-MNIST, the
# default backbone in half precision, and the libraries that PyTorch's usual companions leave out.
GPU_PYTHON_VERSION ?= 3.12
gpu-data: $(INSTALLED)
	mkdir -p data/fashion
	$(BIN)/python -m pip install -q --upgrade --target data/packages --only-binary :all: \
		--python-version $(GPU_PYTHON_VERSION) pydantic platformdirs defusedxml
	cp "$$($(BIN)/python -P -c 'from ghost.formats.fetch import fetch; print(fetch("fashion"))' | tail -n 1)"/*.gz data/fashion/
	$(BIN)/python -P -c 'from transformers import AutoModel; \
		AutoModel.from_pretrained("facebook/dinov2-small").half().save_pretrained("data/backbone")'

DEVICE ?= cuda
SEEDS ?= 20
GPU_AUDIT ?= fashion-sample --feature-size 224
GPU_PYTHON ?= $(if $(wildcard $(INSTALLED)),$(BIN)/python,$(PYTHON))
GPU_OUT ?= results/gpu
PACKAGES := $(abspath build/package)$(if $(wildcard $(INSTALLED)),,:$(abspath data/packages))
BARE := PYTHONPATH=$(PACKAGES) GHOST_DATA=data $(GPU_PYTHON) -P -m
BENCH_OPTIONS = --device $(DEVICE) --out $(GPU_OUT) $(BENCH_FLAGS)

gpu-headline: build/package
	@test -d data/fashion -a -d data/backbone || { echo "run 'make gpu-data' first"; exit 1; }
	$(BARE) pytest -q -m gpu tests/kernels/test_gpu.py
	rm -rf $(GPU_OUT)/fashion $(GPU_OUT)/fashion.md $(GPU_OUT)/headline.md
	$(BARE) ghost bench headline $(GPU_AUDIT) --backbone data/backbone --seeds $(SEEDS) $(BENCH_OPTIONS)

gpu: gpu-headline
	$(BARE) pytest -q -m gpu tests/training/test_training_gpu.py tests/steps/test_audit_gpu.py
	$(BARE) ghost bench loss $(BENCH_OPTIONS)
	$(BARE) ghost bench training $(BENCH_OPTIONS)
	$(if $(findstring --quick,$(BENCH_FLAGS)),,$(BARE) ghost paper compare $(GPU_OUT)/fashion --out $(GPU_OUT)/fashion.md)
