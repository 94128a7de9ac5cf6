.PHONY: demo

demo: build server ## Race 200 buyers for 50 units in three ways, then run a whole sale
	@echo "Building and starting the demo..."
	@SECKILL_MODULE=$(MODULE) cargo run --quiet --locked --profile load --package demo
