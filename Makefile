# Each target first installs what is missing, on Debian or Ubuntu.
WITH := scripts/with-tools
VENV := .tools/python

.PHONY: build demo test lint

build:
	$(WITH) cargo build --release --locked

demo: build
	$(WITH) target/release/adamant run examples/demo.cl --repeat 3 --png demo.png

test:
	$(WITH) cargo test --workspace --locked

lint: $(VENV)/ready
	$(WITH) sh -c 'cargo fmt --version && cargo clippy --version || rustup component add rustfmt clippy'
	$(WITH) cargo fmt --all --check
	$(WITH) cargo clippy --workspace --all-targets --locked -- -D warnings
	$(VENV)/bin/ruff check clients
	$(VENV)/bin/ruff format --check clients
	$(VENV)/bin/mypy --strict --cache-dir $(VENV)/mypy clients

$(VENV)/ready:
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet ruff==0.17.8 mypy==2.5.0 numpy==2.4.6 opencv-python-headless==5.1.0.95
	touch $@
