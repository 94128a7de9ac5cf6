.PHONY: demo

demo: build server ## Race 200 buyers for 50 units in three ways, run a whole sale, and set a bot against a raffle
	@echo "Building and starting the demo..."
	@SECKILL_MODULE=$(MODULE) cargo run --quiet --locked --profile load --package demo
