ROOT := $(abspath ../..)
BUILT := $(ROOT)/target/clients/node
BIN := node_modules/.bin
READY := node_modules/.package-lock.json
# Writes the driver $1, which uses the client that package.json calls $2.
driver = printf '\#!/bin/sh\nSECKILL_CLIENT=%s exec node "%s"\n' $2 $(CURDIR)/build/driver/main.js >$(BUILT)/$1 && \
  chmod +x $(BUILT)/$1

.PHONY: lint test drivers package

lint: build/ready
	$(BIN)/eslint
	$(BIN)/prettier --log-level warn --check src driver test

# SECKILL_MODULE and REDIS_SERVER pick the module and the server. Each test runs on every client in test/packages.ts.
test: build/ready
	@$(ROOT)/scripts/need openssl
	node --test build/test/*.test.js

drivers: build/ready
	mkdir -p $(BUILT)
	$(call driver,driver,redis)
	$(call driver,driver-oldest,redis-oldest)
	$(call driver,driver-ioredis,ioredis)
	$(call driver,driver-ioredis-oldest,ioredis-oldest)

package: $(READY)
	rm -rf dist $(BUILT)/package
	mkdir -p $(BUILT)/package
	$(BIN)/tsc --project tsconfig.package.json
	npm pack --silent --pack-destination $(BUILT)/package

# Compiling checks the types too.
build/ready: $(READY) tsconfig.json $(wildcard src/*.ts src/*/* driver/* test/*)
	rm -rf build
	$(BIN)/tsc
	touch $@

$(READY): package-lock.json
	@$(ROOT)/scripts/need node=nodejs npm
	npm ci --no-audit --no-fund
