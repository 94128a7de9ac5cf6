.PHONY: demo

demo: build server ## Show a race for stock, a whole sale, a bot against a raffle, a hall of seats and a failover
	@echo "Building and starting the demo..."
	@SECKILL_MODULE=$(MODULE) cargo run --quiet --locked --profile load --package demo
