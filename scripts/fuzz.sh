#!/usr/bin/env bash
# Fuzzes the module inside $REDIS_SERVER: fuzz.sh FOLDER SECONDS. A failing input is left in FOLDER.
set -euo pipefail
folder=$1 seconds=$2
host=$(rustc -vV | sed -n 's/^host: //p')
coverage="-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 -Cllvm-args=-sanitizer-coverage-inline-8bit-counters"
coverage+=" -Cllvm-args=-sanitizer-coverage-pc-table -Cllvm-args=-sanitizer-coverage-trace-compares"

mkdir -p "$folder/corpus"
cargo run --locked --example fuzz_seeds -- "$folder/corpus"
# A packet that opens a session, with a request that has no data.
zero='\0\0\0\0\0\0\0\0'
printf "BUS\037\037\002\002\0aaaaaaaa$zero$zero$zero$zero\0aaaaaaaa$zero$zero$zero$zero$zero" >"$folder/corpus/seed-bus"
RUSTFLAGS="$coverage -Cdebug-assertions -Coverflow-checks" CARGO_PROFILE_RELEASE_LTO=false \
    cargo build --locked --release --features fuzz --target "$host" --target-dir "$folder/build"

rm -f "$folder/socket"
# The driver times a command only once it has returned. An abort ends one that never does, and keeps its input.
timeout --foreground --verbose --signal=ABRT --kill-after=30 $((seconds + 600)) \
    "$REDIS_SERVER" --port 0 --unixsocket "$folder/socket" --dir "$folder" --save "" --maxmemory 32mb \
    --crash-log-enabled no --logfile /dev/null --loadmodule "$folder/build/$host/release/libsluicebox.so" &
server=$!
until [ -S "$folder/socket" ]; do
    kill -0 $server
    sleep 0.1
done
# The server never replies: libFuzzer ends the process, with a status that says how it went.
"$(scripts/setup.sh cli)" -s "$folder/socket" SBX.FUZZ "-max_total_time=$seconds" -max_len=30000 -timeout=0 \
    -rss_limit_mb=4000 -print_final_stats=1 corpus 2>/dev/null || true
wait $server
