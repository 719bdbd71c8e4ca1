# Each target that builds first installs what is missing, on Debian or Ubuntu.
WITH := scripts/with-tools
VENV := .tools/python
NVIDIA := .tools/nvidia

PREFIX ?= /usr/local
VENDORS ?= $(if $(filter /usr /usr/local,$(PREFIX)),,$(PREFIX))/etc/OpenCL/vendors
ROOT = $(DESTDIR)$(PREFIX)
BUILT := $(or $(CARGO_TARGET_DIR),target)/release
FOR_BASH := share/bash-completion/completions/adamant
FOR_ZSH := share/zsh/site-functions/_adamant
FOR_FISH := share/fish/vendor_completions.d/adamant.fish
PYTHON := clients examples packaging

.PHONY: build demo test test-gpu lint fuzz install uninstall dist deb wheel

build:
	$(WITH) cargo build --release --locked
	@touch "$(BUILT)/adamant"

demo: build
	$(WITH) "$(BUILT)/adamant" run examples/demo.cl --repeat 3 --png demo.png

test:
	$(WITH) cargo test --workspace --locked

# Those that need a GPU show as ignored without one. NVIDIA's assembler comes from PyPI.
test-gpu: $(NVIDIA)/ready
	PATH="$(CURDIR)/$(NVIDIA)/nvidia/cu13/bin:$$PATH" && ptxas --version && \
		$(WITH) cargo test --workspace --locked --test gpu

# After `make`, `sudo make install` must not run Cargo as root.
$(BUILT)/adamant: Cargo.toml Cargo.lock $(shell find crates -type f)
	$(MAKE) build

install: $(BUILT)/adamant
	install -D -t "$(ROOT)/lib/adamant" "$(BUILT)/adamant"
	install -m 644 -t "$(ROOT)/lib/adamant" "$(BUILT)/libadamant.so" "$(BUILT)/libadamant_record.so"
	install -D -m 644 -t "$(ROOT)/share/doc/adamant" README.md CHANGELOG.md LICENSE-*
	install -D -m 644 -t "$(ROOT)/share/doc/adamant/docs" docs/*
	install -D -m 644 -t "$(ROOT)/share/doc/adamant/examples" examples/*.*
	umask 022 && mkdir -p "$(DESTDIR)$(VENDORS)" && \
		echo "$(PREFIX)/lib/adamant/libadamant.so" >"$(DESTDIR)$(VENDORS)/adamant.icd"
	umask 022 && cd "$(ROOT)" && \
		mkdir -p bin share/man/man1 $(dir $(FOR_BASH) $(FOR_ZSH) $(FOR_FISH)) && \
		ln -sf ../lib/adamant/adamant bin/adamant && \
		bin/adamant manual-pages share/man/man1 && \
		bin/adamant completions bash >$(FOR_BASH) && \
		bin/adamant completions zsh >$(FOR_ZSH) && \
		bin/adamant completions fish >$(FOR_FISH)

uninstall:
	rm -rf "$(ROOT)/lib/adamant" "$(ROOT)/share/doc/adamant"
	rm -f "$(DESTDIR)$(VENDORS)/adamant.icd" "$(ROOT)"/share/man/man1/adamant.1 "$(ROOT)"/share/man/man1/adamant-*.1
	rm -f $(foreach file,bin/adamant $(FOR_BASH) $(FOR_ZSH) $(FOR_FISH),"$(ROOT)/$(file)")

dist: deb wheel

deb: build
	mkdir -p dist && rm -f dist/adamant_*.deb
	packaging/build-deb dist

wheel: build
	rm -f dist/adamant_opencl-*.whl
	$(WITH) python3 -m venv .tools/pip
	$(WITH) .tools/pip/bin/pip wheel --quiet --no-deps --wheel-dir dist .

lint: $(VENV)/ready
	$(WITH) sh -c 'cargo fmt --version && cargo clippy --version || rustup component add rustfmt clippy'
	$(WITH) cargo fmt --all --check
	$(WITH) cargo clippy --workspace --all-targets --locked -- -D warnings
	$(VENV)/bin/ruff check $(PYTHON)
	$(VENV)/bin/ruff format --check $(PYTHON)
	$(VENV)/bin/mypy --strict --cache-dir $(VENV)/mypy clients packaging

# Coverage-guided fuzzing of one parser: source, options, case, binary or spirv.
PARSER ?= source
SECONDS ?= 300
SAMPLES := crates/cli/tests/cases/*.cl crates/sema/tests/language/facts/*.cl benches/*.cl
ifeq ($(PARSER),spirv)
SAMPLES := crates/spirv/tests/modules/*.spvasm
endif

fuzz: build
	command -v cargo-fuzz || $(WITH) cargo install --locked cargo-fuzz
	mkdir -p fuzz/artifacts fuzz/corpus/$(PARSER)
	for sample in $(SAMPLES); do fuzz/seed $(PARSER) $$sample > fuzz/corpus/$(PARSER)/$${sample##*/}; done
	$(WITH) cargo fuzz run --fuzz-dir fuzz/.package --target-dir fuzz/target --sanitizer none --codegen-units 16 \
		$(PARSER) fuzz/corpus/$(PARSER) -- -artifact_prefix=fuzz/artifacts/ \
		-dict=fuzz/words.dict -max_len=4096 -timeout=20 -rss_limit_mb=3072 -max_total_time=$(SECONDS)

$(VENV)/ready:
	$(WITH) python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet ruff==0.17.8 mypy==2.5.0 hatchling==1.33.0 numpy==2.4.6 \
		opencv-python-headless==5.1.0.95
	touch $@

$(NVIDIA)/ready:
	$(WITH) python3 -m venv .tools/pip
	.tools/pip/bin/pip install --quiet --no-deps --target $(NVIDIA) nvidia-cuda-nvcc==13.0.88
	touch $@
