ROOT := $(abspath ../..)
OUT := $(ROOT)/target/clients/java
SHOP := $(ROOT)/examples/shop
PMD := org.apache.maven.plugins:maven-pmd-plugin:3.28.0:check
SOURCES := pom.xml $(wildcard */pom.xml) $(shell find */src/main -type f)
# Maven's runs are too short for the optimising compiler to pay off.
MAVEN := MAVEN_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC $(MAVEN_OPTS)" \
  mvn --batch-mode --quiet -Dstyle.color=never
export SECKILL_MODULE ?= $(ROOT)/target/release/libseckill.so

.NOTPARALLEL:
.PHONY: lint test drivers package install shop tools

# Quiet Maven hides what PMD finds, so its reports are shown on a failure.
lint: install
	$(MAVEN) package -DskipTests $(PMD) || { grep -h -A1 '<violation' */target/pmd.xml; exit 1; }
	$(MAVEN) -f $(SHOP) compile $(PMD) || { grep -A1 '<violation' $(SHOP)/target/pmd.xml; exit 1; }

# Under the newest Spring Boot and Lettuce, and then under the oldest.
test: tools
	$(MAVEN) test
	$(MAVEN) test --activate-profiles oldest

drivers: $(OUT)/driver $(OUT)/driver-oldest

$(OUT)/driver: BUILT := tests/target
$(OUT)/driver-oldest: BUILT := tests/target/oldest
$(OUT)/driver-oldest: PROFILE := --activate-profiles oldest
$(OUT)/driver $(OUT)/driver-oldest: $(SOURCES) | tools
	rm -rf $(BUILT)/dependency
	$(MAVEN) $(PROFILE) package -Dmaven.test.skip dependency:copy-dependencies -DincludeScope=runtime
	mkdir -p $(OUT)
	printf '#!/bin/sh\nexec java -XX:-UsePerfData -XX:+UseParallelGC -cp "%s" driver.Driver\n' \
	  '$(CURDIR)/$(BUILT)/classes:$(CURDIR)/$(BUILT)/dependency/*' >$@
	chmod +x $@

# A Maven repository in a folder, with the three jars and their sources.
package: tools
	rm -rf $(OUT)/package
	$(MAVEN) --projects '!tests' source:jar-no-fork deploy -Dmaven.install.skip \
	  -DaltDeploymentRepository=package::file://$(OUT)/package

install: tools
	$(MAVEN) --projects '!tests' install

shop: install
	$(MAVEN) -f $(SHOP) package

tools:
	@$(ROOT)/scripts/need javac=default-jdk-headless mvn=maven openssl
