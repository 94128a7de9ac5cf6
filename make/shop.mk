# Debian keeps PostgreSQL's server programs off the PATH.
PG_BIN ?= $$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)

.PHONY: shop

shop: build server java-tools ## Run examples/shop through a whole sale, and audit its database
	@scripts/need curl wrk $(if $(filter file,$(origin PG_BIN)),'/usr/lib/postgresql/*/bin/initdb=postgresql')
	$(MAVEN) -f examples/shop package
	cargo test --locked --quiet -p acceptance --bin shop
	SECKILL_MODULE=$(MODULE) PG_BIN="$(PG_BIN)" cargo run --locked --quiet -p acceptance --bin shop
