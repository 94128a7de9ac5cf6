SEED ?= 1
FAULTS ?= 125
# `wait` or `held`. Left empty, the topologies take turns, the other way round with the next seed.
MODE ?=
CHAOS := SECKILL_MODULE=$(MODULE) cargo run --quiet --locked --package chaos --
CHAOS_RUN := $(CHAOS) --seed $(SEED) $(if $(MODE),--mode $(MODE))

.PHONY: chaos chaos-short

chaos: build server ## Audit sales and locks through crashes, failover and resharding (SEED=1 FAULTS=125 MODE=held)
	$(CHAOS_RUN) --faults $(FAULTS)

chaos-short: build server ## Check that the auditor sees planted damage, then run each kind of fault once
	cargo test --quiet --locked --package chaos
	$(CHAOS) --seed $(SEED) --sabotage
	$(CHAOS_RUN)
