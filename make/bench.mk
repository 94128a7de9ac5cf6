# docs/benchmarks.md says what is measured and how.

# The server whose figures are in the manual.
BENCH_PUBLISHED := redis-7.0
SERVERS ?= $(BENCH_PUBLISHED)
ONLY ?=
# The path of another build of the module, to compare this one with.
OTHER ?=
WORK ?= purchase sold-out hold-batch hold-batch-confirm
WAY ?= module

BENCH_TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
BENCH_DATA := $(BENCH_TARGET)/bench
BENCH_BASELINE := $(BENCH_DATA)/baseline.so
BENCH_CLASSPATH := benches/java/target/classpath
BENCH_MAVEN := mvn --batch-mode --quiet --file benches/java/pom.xml
BENCH := SECKILL_MODULE=$(MODULE) $(BENCH_TARGET)/load/bench
BENCH_SETUP := --baseline $(BENCH_BASELINE) --servers $(SERVERS)
BENCH_NEEDS := build bench-driver $(BENCH_BASELINE)
# Only these sections need Java, and only the first needs PostgreSQL.
BENCH_RIVALS := $(if $(filter sale locks,$(or $(ONLY),sale)),$(BENCH_CLASSPATH)) $(if $(filter sale,$(or $(ONLY),sale)),bench-postgresql)

.PHONY: bench bench-check bench-profile bench-lint bench-driver bench-postgresql

bench: $(BENCH_NEEDS) $(BENCH_RIVALS) ## Measure the module beside its rivals, and update docs/benchmarks.md (ONLY=sections SERVERS=names OTHER=module.so)
	$(BENCH) --data $(BENCH_DATA) run $(BENCH_SETUP) $(if $(OTHER),--other $(OTHER)) --only $(ONLY)
	$(if $(filter $(BENCH_PUBLISHED),$(SERVERS)),$(BENCH) --data $(BENCH_DATA) docs docs/benchmarks.md $(BENCH_PUBLISHED))

bench-check: $(BENCH_NEEDS) $(BENCH_RIVALS) ## Run the benchmarks at tiny sizes, checking their work and not their speed
	cargo test --quiet --locked --profile load --package bench
	rm -rf $(BENCH_DATA)/check
	$(BENCH) --data $(BENCH_DATA)/check run --quick $(BENCH_SETUP) --other $(MODULE) --only $(ONLY) >/dev/null
	cp docs/benchmarks.md $(BENCH_DATA)/check
	$(BENCH) --data $(BENCH_DATA)/check docs $(BENCH_DATA)/check/benchmarks.md $(firstword $(SERVERS))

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

bench-postgresql:
	@scripts/need '/usr/lib/postgresql/*/bin/initdb=postgresql'

$(BENCH_BASELINE): benches/baseline.c
	@scripts/need cc
	mkdir -p $(@D)
	$(CC) -O2 -Wall -Wextra -Werror -shared -fPIC -o $@ $<

$(BENCH_CLASSPATH): benches/java/pom.xml $(wildcard benches/java/src/main/java/seckill/bench/* benches/lua/*)
	@scripts/need javac=default-jdk-headless mvn=maven
	$(BENCH_MAVEN) compile dependency:build-classpath
	touch $@
