FUZZ_SECONDS ?= 60

.PHONY: fuzz

# The code under test has no unsafe, so no sanitizer is needed, and stable Rust will do. An input that
# fails is written to tests/fuzz/kept/, where `make test-sim` runs it from then on.
fuzz: ## Fuzz the readers of arguments, payloads and the state file (FUZZ_SECONDS=60 each)
	@scripts/need cc c++=build-essential
	@command -v cargo-fuzz >/dev/null || { echo "Installing cargo-fuzz"; cargo install --locked cargo-fuzz; }
	for target in arguments payload state_file; do \
	  mkdir -p tests/fuzz/target/corpus/$$target && \
	  cargo fuzz run --fuzz-dir tests/fuzz --sanitizer none $$target tests/fuzz/target/corpus/$$target tests/fuzz/kept/$$target -- \
	    -max_total_time=$(FUZZ_SECONDS) -malloc_limit_mb=64 -timeout=10 -artifact_prefix=tests/fuzz/kept/$$target/ || exit; \
	done
