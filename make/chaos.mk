SEED ?= 1
FAULTS ?= 125
CHAOS := SECKILL_MODULE=$(MODULE) cargo run --quiet --locked --package chaos --

.PHONY: chaos chaos-short

chaos: build server ## Audit a sale through crashes, failover and resharding (SEED=1 FAULTS=125)
	$(CHAOS) --seed $(SEED) --faults $(FAULTS)

chaos-short: build server ## Check that the auditor sees planted damage, then run each kind of fault once
	cargo test --quiet --locked --package chaos
	$(CHAOS) --seed $(SEED) --sabotage
	$(CHAOS) --seed $(SEED)
