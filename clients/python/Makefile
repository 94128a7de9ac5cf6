ROOT := $(abspath ../..)
BUILT := $(ROOT)/target/clients/python
BIN := $(BUILT)/venv/bin
READY := $(BUILT)/venv/ready
# The oldest redis-py that the library supports. On PYTHONPATH, it hides the newest.
OLDEST := $(BUILT)/oldest
PYTEST := $(BIN)/pytest --quiet -p no:cacheprovider --ignore tests/cli
DRIVERS := $(addprefix $(BUILT)/driver-,sync asyncio sync-oldest asyncio-oldest)

.PHONY: lint test drivers package

lint: $(READY)
	$(BIN)/ruff check --no-cache
	$(BIN)/ruff format --no-cache --check
	$(BIN)/mypy --cache-dir $(BUILT)/mypy

# SECKILL_MODULE and REDIS_SERVER pick the module and the server.
test: $(READY) $(OLDEST)/ready
	@$(ROOT)/scripts/need openssl
	$(PYTEST)
	PYTHONPATH=$(OLDEST) $(PYTEST)

drivers: $(DRIVERS)

package: $(READY)
	rm -rf $(BUILT)/package
	$(BIN)/hatchling build --target wheel --directory $(BUILT)/package

$(BUILT)/driver-sync $(BUILT)/driver-sync-oldest: driver/with_threads.py
$(BUILT)/driver-asyncio $(BUILT)/driver-asyncio-oldest: driver/with_asyncio.py
$(DRIVERS): $(READY) $(OLDEST)/ready
	printf '#!/bin/sh\nPYTHONPATH="%s" exec "%s" "%s"\n' $(CURDIR)/src$(if $(filter %-oldest,$@),:$(OLDEST)) \
	  $(BIN)/python $(abspath $(filter %.py,$^)) >$@
	chmod +x $@

$(OLDEST)/ready: requirements-oldest.txt $(READY)
	rm -rf $(@D)
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --target $(@D) --requirement $<
	touch $@

$(READY): requirements-dev.txt
	@$(ROOT)/scripts/need python3 '/usr/lib/python3*/ensurepip=python3-venv'
	python3 -m venv $(@D)
	$(BIN)/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@
