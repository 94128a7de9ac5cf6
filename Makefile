# `make help` lists the targets. The larger ones have a file each under make/.

REDIS_SERVER ?= redis-server
PORT ?= 6379
# A test mostly waits for its servers, so more run at once than there are cores.
TEST_THREADS ?= $(shell echo $$((3 * $$(nproc))))
MODULE := $(abspath $(or $(CARGO_TARGET_DIR),target))/release/libseckill.so
export REDIS_SERVER

.PHONY: build help run test lint server clean

build: ## Build target/release/libseckill.so
	@scripts/need cc libclang
	cargo build --release --locked

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 16

run: build server ## Leave a server with the module up on loopback (PORT=6379)
	@echo "Connect with: redis-cli -p $(PORT)    Ctrl-C stops the server, and nothing is saved."
	$(REDIS_SERVER) --bind 127.0.0.1 --port $(PORT) --save '' --dir $(dir $(MODULE)) --loadmodule $(MODULE)

test: build server ## Run the unit tests and the real-server tests (REDIS_SERVER picks the binary)
	SECKILL_MODULE=$(MODULE) RUST_TEST_THREADS=$(TEST_THREADS) cargo test --locked

lint: ## Run rustfmt, clippy and shellcheck
	@scripts/need cc libclang shellcheck
	cargo fmt --all --check
	rustfmt --check --edition 2024 tests/fuzz/targets/*.rs
	cargo clippy --locked --workspace --all-targets --all-features -- -D warnings
	git grep -lE '^#!/usr/bin/env (ba)?sh' | xargs shellcheck

clean: ## Remove what was built
	cargo clean

# A server that the user named is theirs to provide.
server:
	@$(if $(filter redis-server,$(REDIS_SERVER)),scripts/need redis-server)

include make/*.mk
