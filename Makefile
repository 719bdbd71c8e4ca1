# Each target first installs what is missing, on Debian or Ubuntu.
WITH := scripts/with-tools

.PHONY: build demo test lint

build:
	$(WITH) cargo build --release --locked

demo: build
	$(WITH) target/release/adamant run examples/demo.cl --repeat 3 --png demo.png

test:
	$(WITH) cargo test --workspace --locked

lint:
	$(WITH) sh -c 'cargo fmt --version && cargo clippy --version || rustup component add rustfmt clippy'
	$(WITH) cargo fmt --all --check
	$(WITH) cargo clippy --workspace --all-targets --locked -- -D warnings
