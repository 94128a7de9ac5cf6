SERVER_TESTS := SECKILL_MODULE=$(MODULE) cargo test --locked --test server --

.PHONY: test-server test-io-threads test-valgrind samples

test-server: build server draw-python ## Run only the real-server tests (TESTS picks some by name)
	$(SERVER_TESTS) --test-threads $(TEST_THREADS) $(TESTS)

# Idle I/O threads spin, so two tests at once would starve each other on a small machine.
test-io-threads: TESTS ?= cluster::many_keys held_replies::connections held_replies::which replication::nowait replication::events
test-io-threads: build server ## Run real-server tests with two I/O threads (TESTS picks others; TESTS= is all)
	IO_THREADS=2 $(SERVER_TESTS) --test-threads 1 $(TESTS)

# Valgrind cannot see the frees of a jemalloc that is built into the server. Debian's redis-server will do.
test-valgrind: TESTS ?= operations::freed_values a_cart_takes_from_every_key a_backlog_survives every_truncation
test-valgrind: build server ## Run real-server tests under valgrind (TESTS picks others by name)
	@scripts/need valgrind
	VALGRIND=1 $(SERVER_TESTS) $(TESTS)

# Use Redis 7.0, whose files every supported server can read.
samples: build server ## Record the sample files that tests/fixtures/format-$FORMAT lacks, from its commands.txt
	FORMAT=$(FORMAT) $(SERVER_TESTS) --ignored formats::recording
