# The seckill command, which docs/operations.md describes.

CLI := clients/python
CLI_BUILT := $(CURDIR)/target/cli
CLI_BIN := $(CLI_BUILT)/venv/bin
CLI_READY := $(CLI_BUILT)/venv/ready
CLI_SOURCES := src/seckill/cli tests/cli

.PHONY: test-cli lint-cli bench-cli

test-cli: export SECKILL_MODULE := $(MODULE)
test-cli: build server lint-cli ## Lint and test the seckill command and the alert rules
	@scripts/need openssl prometheus
	cd $(CLI) && $(CLI_BIN)/pytest --quiet -p no:cacheprovider --confcutdir tests/cli tests/cli

lint-cli: $(CLI_READY)
	cd $(CLI) && $(CLI_BIN)/ruff check --no-cache $(CLI_SOURCES)
	cd $(CLI) && $(CLI_BIN)/ruff format --no-cache --check $(CLI_SOURCES)
	cd $(CLI) && $(CLI_BIN)/mypy --cache-dir $(CLI_BUILT)/mypy $(CLI_SOURCES)

bench-cli: export SECKILL_MODULE := $(MODULE)
bench-cli: build server $(CLI_READY) ## Time the import, export and diff of a million orders (ORDERS=1000000)
	$(CLI_BIN)/python $(CLI)/tests/cli/measure.py $(or $(ORDERS),1000000)

# The package is installed with its extra, so a dependency that the extra lacks fails the tests.
$(CLI_READY): $(CLI)/pyproject.toml $(CLI)/requirements-dev.txt
	@scripts/need python3 '/usr/lib/python3*/ensurepip=python3-venv'
	python3 -m venv $(@D)
	$(CLI_BIN)/pip install --quiet --disable-pip-version-check --constraint $(CLI)/requirements-dev.txt \
	  --editable '$(CLI)[cli]' mypy pytest ruff
	touch $@
