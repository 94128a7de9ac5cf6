# docs/clients.md describes the libraries in clients/ and the raw examples in examples/clients/.

ONLY ?=
ROUND_MS ?= 1800

EXAMPLES := examples/clients
MAVEN := mvn --batch-mode --quiet -Dstyle.color=never
RUST_EXAMPLE := --locked --manifest-path $(EXAMPLES)/rust/Cargo.toml --target-dir target/examples/rust

# ONLY holds names of libraries or examples, or the start of a test's name, such as go::waiting.
ONLY_NAMES := $(foreach filter,$(ONLY),$(firstword $(subst ::, ,$(filter))))
chosen = $(if $(ONLY),$(filter $(patsubst spring,java,$(ONLY_NAMES)),$1),$1)
LIBRARIES := $(call chosen,go java node python)
RAW_EXAMPLES := $(call chosen,jedis php rust)
FILTERS := $(foreach filter,$(patsubst spring,java,$(ONLY)),$(if $(findstring ::,$(filter)),$(filter),$(filter)::))
each_library = for library in $(LIBRARIES); do $(MAKE) -C clients/$$library $1 || exit; done

.PHONY: test-clients lint-examples bench-clients java-tools known-clients
.PHONY: $(foreach name,jedis php rust,example-$(name) lint-example-$(name))

# Most of a test's time is spent waiting, so many more run at once than there are cores.
test-clients: export SECKILL_MODULE := $(MODULE)
test-clients: known-clients build server $(RAW_EXAMPLES:%=example-%) ## Test the client libraries and the raw examples (ONLY=go)
	$(call each_library,test drivers package)
	$(if $(LIBRARIES),cargo test --locked -p conformance --test scenarios -- --test-threads 12 $(FILTERS))
	$(if $(RAW_EXAMPLES),cargo test --locked -p acceptance --test clients -- --test-threads 6 $(FILTERS))

lint-examples: known-clients $(RAW_EXAMPLES:%=lint-example-%) ## Lint and type-check the client libraries and the examples (ONLY=go)
	$(call each_library,lint)

bench-clients: known-clients build server ## Measure each client library beside Lua, and update docs/clients.md (ONLY=go ROUND_MS=1800)
	$(call each_library,drivers)
	SECKILL_MODULE=$(MODULE) cargo run --locked --quiet -p conformance --bin bench-clients -- $(ROUND_MS) $(if $(ONLY),$(LIBRARIES))

known-clients:
	@$(if $(LIBRARIES)$(RAW_EXAMPLES),,$(error ONLY must name go, java, node, python, jedis, php or rust))

example-jedis: java-tools
	$(MAVEN) -f $(EXAMPLES)/jedis test-compile dependency:copy-dependencies

example-php:
	@scripts/need php=php-cli '/usr/lib/php/*/redis.so=php-redis'

example-rust:
	cargo build $(RUST_EXAMPLE) --all-targets

lint-example-jedis: java-tools
	$(MAVEN) -f $(EXAMPLES)/jedis compile org.apache.maven.plugins:maven-pmd-plugin:3.28.0:check || \
	  { cat $(EXAMPLES)/jedis/target/pmd.xml; exit 1; }

# Debian packages no static type checker for PHP, so its types are checked as it runs, under strict_types.
lint-example-php:
	@scripts/need phpcs=php-codesniffer phpmd
	phpcs --standard=PSR12 --exclude=PSR1.Files.SideEffects $(EXAMPLES)/php
	phpmd $(EXAMPLES)/php text codesize,design,unusedcode

lint-example-rust:
	cargo fmt --check --manifest-path $(EXAMPLES)/rust/Cargo.toml
	cargo clippy $(RUST_EXAMPLE) --all-targets -- -D warnings

java-tools:
	@scripts/need javac=default-jdk-headless mvn=maven
