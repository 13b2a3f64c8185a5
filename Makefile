# REDIS_SERVER picks the server for run, test and bench; without it, one is found or installed.
PORT ?= 6379
CLUSTER_PORT ?= 7001
FUZZ_SECONDS ?= 600
TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
MODULE := $(TARGET)/release/libsluicebox.so
SERVER = REDIS_SERVER=$$(scripts/setup.sh server $(TARGET)) && export REDIS_SERVER

.PHONY: build run cluster test soak fuzz bench lint docs clean

build:
	@scripts/setup.sh libclang
	cargo build --release --locked

run: build
	@$(SERVER) && scripts/run.sh $(MODULE) $(TARGET)/run $(PORT) $(origin PORT)

# Three primaries and three replicas, on the ports from CLUSTER_PORT up.
cluster: build
	@$(SERVER) && scripts/cluster.sh $(MODULE) $(CLUSTER_PORT)

test: build
	$(SERVER) && RUST_TEST_THREADS=$${RUST_TEST_THREADS:-4} cargo test --locked $(TESTS)

# The fault suite at length, with ten million random commands, and then the fuzzer.
soak: build
	$(SERVER) && SOAK=1 cargo test --locked --test server faults::
	$(MAKE) fuzz

fuzz:
	@scripts/setup.sh libclang
	$(SERVER) && scripts/fuzz.sh $(TARGET)/fuzz $(FUZZ_SECONDS)

# REDISBLOOM and REDIS_CELL are paths to the peers' libraries. ROWS picks rows by a word in their names.
bench: build
	$(SERVER) && cargo bench --locked --bench versus -- $(ROWS)

lint:
	@scripts/setup.sh libclang
	cargo fmt --check
	cargo clippy --locked --all-targets --all-features -- -D warnings

# Rewrites docs/commands.md from the command table.
docs:
	UPDATE_DOCS=1 cargo test --locked --lib manual

clean:
	cargo clean
