#!/bin/sh
# Adds the module to a server's arguments, then hands over to the base image's entrypoint.
set -f
case ${1:--} in
-* | *.conf | *redis-server | *valkey-server)
    # shellcheck disable=SC2086 # The load arguments are separate words.
    set -- "$@" --loadmodule /usr/local/lib/libsluicebox.so $SLUICEBOX_ARGS
    ;;
esac
exec docker-entrypoint.sh "$@"
