SEEDS ?= 100
MINUTES ?= 30

.PHONY: sim test-sim

sim: ## Run the engine in the simulator (SEED=1 SEEDS=100 MINUTES=30 ONLY=scenario VERBOSE=1)
	cargo run --quiet --locked --profile sim --package sim -- \
	  --seed $(SEED) --seeds $(SEEDS) --minutes $(MINUTES) $(if $(ONLY),--only $(ONLY))

test-sim: sim ## Also rerun what fuzzing has found, and check that the patches of `make mutants` apply
	@scripts/need patch
	tests/sim/faults/try --check
	cargo test --quiet --locked --profile sim --package sim
