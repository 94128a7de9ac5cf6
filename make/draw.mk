DRAW_TOOLS := $(CURDIR)/target/examples/draw

.PHONY: lint-draw draw-python

# A server test runs the script with which a buyer checks a draw.
test: draw-python
lint: lint-draw

lint-draw: $(DRAW_TOOLS)/ready ## Run ruff and mypy on the script that checks a draw
	$(DRAW_TOOLS)/bin/ruff check --no-cache examples/draw
	$(DRAW_TOOLS)/bin/ruff format --no-cache --check --line-length 110 examples/draw
	$(DRAW_TOOLS)/bin/mypy --strict --cache-dir $(DRAW_TOOLS)/cache examples/draw

draw-python:
	@scripts/need python3

$(DRAW_TOOLS)/ready: make/draw.mk
	@scripts/need python3 '/usr/lib/python3*/ensurepip=python3-venv'
	python3 -m venv $(DRAW_TOOLS)
	$(DRAW_TOOLS)/bin/pip install --quiet --disable-pip-version-check mypy==2.4.1 ruff==0.17.5
	touch $@
