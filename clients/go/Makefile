ROOT := $(abspath ../..)
OUT := $(ROOT)/target/clients/go
STATICCHECK := honnef.co/go/tools/cmd/staticcheck@v0.8.2

.PHONY: lint test drivers package tools

lint: tools
	! gofmt -l . | grep .
	go vet ./...
	go run $(STATICCHECK) -checks all ./...

# The tests start REDIS_SERVER with SECKILL_MODULE, which is the release build unless it is set.
test: tools
	SECKILL_MODULE=$(or $(SECKILL_MODULE),$(ROOT)/target/release/libseckill.so) go test -race -count 1 .

drivers: tools
	go build -buildvcs=false -o $(OUT)/driver ./internal/driver

package:
	mkdir -p $(OUT)/package
	tar -czf $(OUT)/package/seckill-go.tar.gz go.mod go.sum README.md $(filter-out %_test.go,$(wildcard *.go)) \
	  -C $(ROOT) LICENSE

tools:
	@$(ROOT)/scripts/need cc go=golang-go
