PREFIX ?= /usr/local
MODULES_DIR = $(PREFIX)/lib/redis/modules
INSTALLED_MODULE = $(MODULES_DIR)/libseckill.so
DIST := $(abspath $(or $(CARGO_TARGET_DIR),target))/dist

.PHONY: install uninstall dist test-dist

# A rule for the file, so that `make && sudo make install` needs no cargo on root's PATH.
$(MODULE): Cargo.toml Cargo.lock $(shell find src -name '*.rs')
	$(MAKE) build

# Redis refuses a module that is not executable.
install: $(MODULE) ## Install the module (PREFIX=/usr/local, DESTDIR)
	install -d "$(DESTDIR)$(MODULES_DIR)"
	install -m 755 $(MODULE) "$(DESTDIR)$(INSTALLED_MODULE)"
	@echo "Add to redis.conf: loadmodule $(INSTALLED_MODULE)"

uninstall: ## Remove what `make install` installed
	rm -f "$(DESTDIR)$(INSTALLED_MODULE)"

dist: build ## Write a tarball, a .deb and their checksums into target/dist/
	@scripts/need dpkg-deb=dpkg dpkg-shlibdeps=dpkg-dev
	scripts/packaging/dist $(MODULE) $(DIST)

test-dist: dist server ## Sell a unit from an install, the tarball, the .deb and an archive of the source
	@scripts/need git
	SECKILL_DIST=$(DIST) cargo test --locked -p acceptance --test dist
