ROOT := $(abspath ../..)
BUILT := $(ROOT)/target/clients/node
BIN := node_modules/.bin
READY := node_modules/.package-lock.json

.PHONY: lint test drivers package

lint: build/ready
	$(BIN)/eslint
	$(BIN)/prettier --log-level warn --check src driver test

# SECKILL_MODULE and REDIS_SERVER pick the module and the server.
test: build/ready
	node --test build/test/*.test.js

drivers: build/ready
	mkdir -p $(BUILT)
	printf '#!/bin/sh\nexec node "%s"\n' $(CURDIR)/build/driver/main.js >$(BUILT)/driver
	chmod +x $(BUILT)/driver

package: $(READY)
	rm -rf dist $(BUILT)/package
	mkdir -p $(BUILT)/package
	$(BIN)/tsc --project tsconfig.package.json
	npm pack --silent --pack-destination $(BUILT)/package

# Compiling checks the types too.
build/ready: $(READY) tsconfig.json $(wildcard src/* driver/* test/*)
	rm -rf build
	$(BIN)/tsc
	touch $@

$(READY): package-lock.json
	@$(ROOT)/scripts/need node=nodejs npm
	npm ci --no-audit --no-fund
