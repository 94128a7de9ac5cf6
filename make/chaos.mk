SEED ?= 1
FAULTS ?= 125
CHAOS := SECKILL_MODULE=$(MODULE) cargo run --quiet --locked --profile load --package chaos -- --seed $(SEED)
# The module has no setting, unless WAIT_FOR_ONE=1 sets `seckill.wait-replicas 1`.
CHAOS_RUN := $(CHAOS) $(if $(WAIT_FOR_ONE),--wait-for-one) $(if $(JOBS),--jobs $(JOBS))

.PHONY: chaos chaos-short

chaos: build server ## Audit sales and locks through crashes, partitions, failover and resharding (SEED=1 FAULTS=125 JOBS=10)
	$(CHAOS_RUN) --faults $(FAULTS)

chaos-short: build server ## Check that the auditor sees planted damage, then run each kind of fault once
	cargo test --quiet --locked --package chaos
	$(CHAOS) --sabotage
	$(CHAOS_RUN)
