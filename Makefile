# Each target first installs what is missing, on Debian or Ubuntu.
WITH := scripts/with-tools
VENV := .tools/python

.PHONY: build demo test lint fuzz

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

# Coverage-guided fuzzing of one parser: source, options, case or binary.
PARSER ?= source
SECONDS ?= 300
SAMPLES := crates/cli/tests/cases/*.cl crates/sema/tests/language/facts/*.cl benches/*.cl

fuzz: build
	command -v cargo-fuzz || $(WITH) cargo install --locked cargo-fuzz
	mkdir -p fuzz/corpus/$(PARSER)
	for sample in $(SAMPLES); do fuzz/seed $(PARSER) $$sample > fuzz/corpus/$(PARSER)/$${sample##*/}; done
	$(WITH) cargo fuzz run --sanitizer none --codegen-units 16 $(PARSER) -- \
		-dict=fuzz/words.dict -max_len=4096 -timeout=20 -rss_limit_mb=3072 -max_total_time=$(SECONDS)

$(VENV)/ready:
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet ruff==0.17.8 mypy==2.5.0 numpy==2.4.6 opencv-python-headless==5.1.0.95
	touch $@
