ROOT := $(abspath ../..)
BUILT := $(ROOT)/target/clients/python
BIN := $(BUILT)/venv/bin
READY := $(BUILT)/venv/ready

.PHONY: lint test drivers package

lint: $(READY)
	$(BIN)/ruff check --no-cache
	$(BIN)/ruff format --no-cache --check
	$(BIN)/mypy --cache-dir $(BUILT)/mypy

# SECKILL_MODULE and REDIS_SERVER pick the module and the server.
test: $(READY)
	$(BIN)/pytest --quiet -p no:cacheprovider --ignore tests/cli

drivers: $(BUILT)/driver-sync $(BUILT)/driver-asyncio

package: $(READY)
	rm -rf $(BUILT)/package
	$(BIN)/hatchling build --target wheel --directory $(BUILT)/package

$(BUILT)/driver-sync: driver/with_threads.py
$(BUILT)/driver-asyncio: driver/with_asyncio.py
$(BUILT)/driver-sync $(BUILT)/driver-asyncio: $(READY)
	printf '#!/bin/sh\nPYTHONPATH="%s" exec "%s" "%s"\n' $(CURDIR)/src $(BIN)/python $(abspath $(filter %.py,$^)) >$@
	chmod +x $@

$(READY): requirements-dev.txt
	@$(ROOT)/scripts/need python3 '/usr/lib/python3*/ensurepip=python3-venv'
	python3 -m venv $(@D)
	$(BIN)/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@
