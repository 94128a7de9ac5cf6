# Debian keeps PostgreSQL's server programs off the PATH.
PG_BIN ?= $$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)

.PHONY: shop

shop: build server ## Run examples/shop through a sale and a failover, and audit its database
	@$(if $(filter file,$(origin PG_BIN)),scripts/need '/usr/lib/postgresql/*/bin/initdb=postgresql')
	$(MAKE) -C clients/java shop
	cargo test --locked --quiet -p acceptance --bin shop
	SECKILL_MODULE=$(MODULE) PG_BIN="$(PG_BIN)" cargo run --locked --quiet -p acceptance --bin shop
