#!/bin/sh
# Adds the module to a server's arguments, then hands over to the base image's entrypoint.
set -f

# A second load would stop the server, and CONFIG REWRITE writes a line for the first.
is_configured() {
    for argument; do
        case $argument in *.conf) grep -Eiqs '^\s*loadmodule\s.*libsluicebox\.so' "$argument" && return ;; esac
    done
    return 1
}

case ${1:--} in
-* | *.conf | *redis-server | *valkey-server)
    # shellcheck disable=SC2086 # The load arguments are separate words.
    is_configured "$@" || set -- "$@" --loadmodule /usr/local/lib/libsluicebox.so $SLUICEBOX_ARGS
    ;;
esac
exec docker-entrypoint.sh "$@"
