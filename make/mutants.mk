MUTANT_MINUTES ?= 30
# There are thousands, so they are tried in a random order until the time is up.
MUTATE := CARGO_PROFILE_DEV_OPT_LEVEL=1 CARGO_PROFILE_DEV_DEBUG=false timeout --foreground $(MUTANT_MINUTES)m \
  cargo mutants --shuffle --exclude '**/tests/**'

.PHONY: mutants known-faults

known-faults: ## Put known faults back, and check that the simulator finds each
	@scripts/need patch
	tests/sim/faults/try

# It lists the changes that went unnoticed, for a person to judge: many are harmless, or only a real server shows them.
# Its own trial of the unbroken code cannot use another package's tests, so test-sim stands in for that.
mutants: test-sim known-faults ## Break the model and the engine in small ways, to check their tests (MUTANT_MINUTES=30 each)
	@command -v cargo-mutants >/dev/null || { echo "Installing cargo-mutants"; cargo install --locked cargo-mutants; }
	mkdir -p target/mutants
	-$(MUTATE) --output target/mutants/model --file 'src/model/sale/**' --cargo-arg=--lib
	-$(MUTATE) --output target/mutants/engine --file 'src/engine/**' --file 'src/model/lock/**' \
	  --test-package sim,seckill --cargo-arg=--lib --cargo-arg=--test=scenarios --baseline skip --timeout 90
