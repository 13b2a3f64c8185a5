#!/usr/bin/env bash
# Prints the licences of the crates that are linked into the library.
set -euo pipefail
shopt -s nullglob

cargo tree --locked --package sluicebox --edges normal,no-proc-macro --prefix none --no-dedupe --format '{p} {l}' | grep -v "^sluicebox" | sort -u |
    while read -r name version licence; do
        printf '==== %s %s: %s\n\n' "$name" "$version" "$licence"
        texts=("${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/"$name-${version#v}"/{LICEN[CS]E,COPYING}*)
        cat "${texts[@]}" /dev/null
        echo
    done
