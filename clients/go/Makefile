ROOT := $(abspath ../..)
OUT := $(ROOT)/target/clients/go
STATICCHECK := honnef.co/go/tools/cmd/staticcheck@v0.8.2
# go.mod has the oldest go-redis that the library supports, and newest.mod the newest.
NEWEST := -modfile newest.mod
OLDEST_GO := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/seckill/go-1.24/bin/go
export SECKILL_MODULE ?= $(ROOT)/target/release/libseckill.so

.PHONY: lint test drivers package tools

lint: tools
	! gofmt -l . | grep .
	go vet $(NEWEST) ./...
	go run $(STATICCHECK) -checks all ./...

# The tests start REDIS_SERVER with SECKILL_MODULE.
test: tools $(OLDEST_GO)
	go test $(NEWEST) -race -count 1 .
	CGO_ENABLED=0 $(OLDEST_GO) test -count 1 .

drivers: tools $(OLDEST_GO)
	go build $(NEWEST) -buildvcs=false -o $(OUT)/driver ./internal/driver
	CGO_ENABLED=0 $(OLDEST_GO) build -buildvcs=false -o $(OUT)/driver-oldest ./internal/driver

package:
	mkdir -p $(OUT)/package
	tar -czf $(OUT)/package/seckill-go.tar.gz go.mod go.sum README.md $(filter-out %_test.go,$(wildcard *.go)) \
	  -C $(ROOT) LICENSE

tools:
	@$(ROOT)/scripts/need cc git go=golang-go

$(OLDEST_GO):
	micromamba create -q -y -p $(@:/bin/go=) -c conda-forge go-nocgo=1.24
