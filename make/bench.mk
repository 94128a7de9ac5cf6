# docs/benchmarks.md says what is measured and how.

SERVERS ?= redis-7.0 redis-8.8
ONLY ?=
WORK ?= counter purchase sold-out stream lock
WAY ?= module

BENCH_TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
BENCH_DATA := $(BENCH_TARGET)/bench
BENCH_BASELINE := $(BENCH_DATA)/baseline.so
BENCH_CLASSPATH := benches/java/target/classpath
BENCH_MAVEN := mvn --batch-mode --quiet --file benches/java/pom.xml
BENCH := SECKILL_MODULE=$(MODULE) $(BENCH_TARGET)/load/bench
BENCH_SETUP := --baseline $(BENCH_BASELINE) --servers $(SERVERS)
BENCH_NEEDS := build bench-driver $(BENCH_BASELINE)
# Only these sections need Java.
BENCH_JAVA := $(if $(ONLY),$(findstring sale,$(ONLY))$(findstring contention,$(ONLY))$(findstring kinds,$(ONLY)),all)

.PHONY: bench bench-check bench-docs bench-profile bench-lint bench-driver

bench: $(BENCH_NEEDS) $(if $(BENCH_JAVA),$(BENCH_CLASSPATH)) ## Measure the module beside its rivals (ONLY=sections SERVERS=names)
	$(BENCH) --data $(BENCH_DATA) run $(BENCH_SETUP) --only $(ONLY)

bench-check: $(BENCH_NEEDS) $(if $(BENCH_JAVA),$(BENCH_CLASSPATH)) ## Run the benchmarks at tiny sizes, checking their work and not their speed
	cargo test --quiet --locked --profile load --package bench
	rm -rf $(BENCH_DATA)/check
	$(BENCH) --data $(BENCH_DATA)/check run --quick $(BENCH_SETUP) --only $(ONLY) >/dev/null
	cp docs/benchmarks.md $(BENCH_DATA)/check
	$(BENCH) --data $(BENCH_DATA)/check docs $(BENCH_DATA)/check/benchmarks.md

bench-docs: bench-driver ## Write the figures and charts of the last `make bench` into docs/benchmarks.md
	$(BENCH) --data $(BENCH_DATA) docs docs/benchmarks.md

bench-profile: $(BENCH_NEEDS) ## Count instructions under callgrind and keep the profiles (WORK=purchase WAY=module)
	@scripts/need valgrind
	$(BENCH) --data $(BENCH_DATA) profile $(BENCH_SETUP) --work $(WORK) --way $(WAY)

bench-lint: $(BENCH_CLASSPATH) ## Lint the benchmarks' Lua, C and Java
	@scripts/need luacheck=lua-check cppcheck
	luacheck --quiet --std lua51 --read-globals redis KEYS ARGV -- benches/lua
	cppcheck --quiet --enable=warning,style,portability --error-exitcode=1 benches/baseline.c
	$(BENCH_MAVEN) checkstyle:check

bench-driver:
	cargo build --locked --profile load --package bench

$(BENCH_BASELINE): benches/baseline.c
	@scripts/need cc
	mkdir -p $(@D)
	$(CC) -O2 -Wall -Wextra -Werror -shared -fPIC -o $@ $<

$(BENCH_CLASSPATH): benches/java/pom.xml $(wildcard benches/java/src/main/java/seckill/bench/* benches/lua/*)
	@scripts/need javac=default-jdk-headless mvn=maven
	$(BENCH_MAVEN) compile dependency:build-classpath
	touch $@
