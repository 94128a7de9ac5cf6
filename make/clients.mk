CLIENTS := examples/clients
BUILT := $(CURDIR)/target/examples
VENV := $(BUILT)/venv
MAVEN := mvn --batch-mode --quiet -Dstyle.color=never
RUST_EXAMPLE := --locked --manifest-path $(CLIENTS)/rust/Cargo.toml --target-dir $(BUILT)/rust
JAVA_EXAMPLES := $(CLIENTS)/jedis $(CLIENTS)/spring examples/shop

.PHONY: test-clients lint-examples client-tools java-tools

# Most of a test's time is spent waiting for a lock, so more run at once than there are cores.
test-clients: build server client-tools $(VENV)/ready $(CLIENTS)/node/node_modules ## Run the client examples on a server and a cluster (ONLY=go)
	cd $(CLIENTS)/go && go build -buildvcs=false -o $(BUILT)/go
	cargo build $(RUST_EXAMPLE)
	$(MAVEN) -f $(CLIENTS)/jedis compile dependency:copy-dependencies
	$(MAVEN) -f $(CLIENTS)/spring package
	SECKILL_MODULE=$(MODULE) cargo test --locked -p acceptance --test clients -- --test-threads 4 $(ONLY)

lint-examples: client-tools $(VENV)/ready $(CLIENTS)/node/node_modules ## Run each language's linter and type checker on examples/
	@scripts/need phpcs=php-codesniffer phpmd luacheck=lua-check
	cd $(CLIENTS)/python && $(VENV)/bin/ruff check --no-cache && $(VENV)/bin/ruff format --no-cache --check
	cd $(CLIENTS)/python && $(VENV)/bin/mypy --cache-dir $(BUILT)/mypy .
	cd $(CLIENTS)/node && npx eslint && npx tsc
	cd $(CLIENTS)/go && ! gofmt -l . | grep . && go vet
	phpcs --standard=PSR12 --exclude=PSR1.Files.SideEffects $(CLIENTS)/php
	phpmd $(CLIENTS)/php text codesize,design,unusedcode
	cargo fmt --check --manifest-path $(CLIENTS)/rust/Cargo.toml
	cargo clippy $(RUST_EXAMPLE) -- -D warnings
	for example in $(JAVA_EXAMPLES); do \
	  $(MAVEN) -f $$example compile org.apache.maven.plugins:maven-pmd-plugin:3.28.0:check || \
	    { cat $$example/target/pmd.xml; exit 1; }; \
	done
	cd examples/shop && luacheck --quiet load.lua

java-tools:
	@scripts/need javac=default-jdk-headless mvn=maven

client-tools: java-tools
	@scripts/need cc go=golang-go node=nodejs npm python3 '/usr/lib/python3*/ensurepip=python3-venv' \
	  php=php-cli '/usr/lib/php/*/redis.so=php-redis'

$(VENV)/ready: $(wildcard $(CLIENTS)/python/requirements*.txt) | client-tools
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $(CLIENTS)/python/requirements-dev.txt
	touch $@

$(CLIENTS)/node/node_modules: $(CLIENTS)/node/package-lock.json | client-tools
	cd $(CLIENTS)/node && npm ci
