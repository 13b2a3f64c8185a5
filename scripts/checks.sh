# shellcheck shell=bash
# For scripts that try the product against servers of their own. Both $work and the servers go when the script ends.
work=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$work"' EXIT

fail() {
    echo "$*" >&2
    exit 1
}

# start NAME TEXT COMMAND...: runs the command in the background, and waits until it has printed the text.
# It is killed if it outlasts a quarter of an hour, or a request to stop by ten seconds.
start() {
    local log=$work/$1.log text=$2
    shift 2
    : >"$log"
    timeout --kill-after=10 900 "$@" >>"$log" 2>&1 &
    for _ in {1..600}; do
        grep -q "$text" "$log" && return
        kill -0 $! 2>/dev/null || break
        sleep 0.1
    done
    fail "$* did not start: $(cat "$log")"
}

# expect REPLY COMMAND...: compares the words that the command prints.
expect() {
    local reply
    reply=$("${@:2}" </dev/null | xargs)
    [ "$reply" = "$1" ] || fail "${*:2} gave '$reply', not '$1'"
}

# readme_example CLI...: runs the README's first transcript, whose replies must be exact.
readme_example() {
    local words reply count=0
    while read -ra words && read -r reply; do
        expect "${reply//[][]/}" "$@" "${words[@]:1}"
        count=$((count + 1))
    done < <(awk '/^> / { found = 1 } found && /^```/ { exit } found' README.md)
    [ $count -gt 0 ] || fail "The README has no transcript."
    echo "The README's first example holds: $count commands."
}
