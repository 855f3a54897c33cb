PORT ?= $(or $(SYMNET_PORT),8000)
# uv finds or downloads the Python of .python-version. Without uv on PATH, a local copy is installed.
UV := $(or $(shell command -v uv),.tools/bin/uv)
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: run test check pins

run: .venv/.runtime-installed
	@deploy/demo-if-empty models demo
	@printf '\nOpen the link below or, in another terminal:\n'
	@if [ "$$(echo models/*.symnet)" = models/demo.symnet ]; then \
		echo "  curl -F file=@demo/sample.zip http://127.0.0.1:$(PORT)/classify"; \
		echo "  curl -H 'Content-Type: application/json' -d @demo/sample.json http://127.0.0.1:$(PORT)/covariance"; \
	fi
	@printf '  curl http://127.0.0.1:$(PORT)/models\n\n'
	@exec .venv/bin/symnet serve models --port $(PORT) --generate-admin-key

test: .venv/.dev-installed
	OMP_NUM_THREADS=1 .venv/bin/pytest -n 2 --dist loadfile

check: .venv/.dev-installed node_modules
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports
	npm run --silent check

# `make pins UPGRADE=--upgrade` moves every pin to its latest release.
COMPILE = $(UV) pip compile -q --universal --no-header --no-annotate $(UPGRADE) pyproject.toml
pins: | $(UV)
	$(COMPILE) -o requirements-dev.txt --group dev --extra dask
	$(COMPILE) -o requirements.txt -c requirements-dev.txt

.tools/bin/uv:
	@python3 -m venv .tools && .tools/bin/pip install -q uv || \
		{ echo "uv is required: see https://docs.astral.sh/uv/getting-started/installation/" >&2; exit 1; }

.venv/.created: .python-version | $(UV)
	@$(UV) venv -q --clear --seed .venv || \
		{ echo "Python $$(cat $<) is required: install it from https://www.python.org/downloads/" >&2; exit 1; }
	@touch $@

.venv/.runtime-installed: pyproject.toml requirements.txt .venv/.created
	$(UV) pip install -q --python .venv --compile-bytecode -r requirements.txt -e .
	@touch $@

.venv/.dev-installed: pyproject.toml requirements-dev.txt .venv/.created
	$(UV) pip install -q --python .venv --compile-bytecode -r requirements-dev.txt -e .
	@touch $@

.venv/.reference-installed: .venv/.dev-installed
	$(UV) pip install -q --python .venv -c requirements-dev.txt --group reference
	@touch $@

.venv-peers: pyproject.toml | $(UV)
	$(UV) venv -q --clear $@
	$(UV) pip install -q --python $@ --group peers

node_modules: package-lock.json
	npm ci --silent
	@touch $@
