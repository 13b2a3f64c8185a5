#!/usr/bin/env bash
# Makes stand-ins for the base images, for a machine that reaches no image registry: stand-in-rust, stand-in-redis and
# stand-in-valkey. Run it as root, with Buildah and mmdebstrap installed:
#
#   stand-ins.sh REDIS_SERVER VALKEY_SERVER REDISBLOOM OTHER_MODULE
#
# They have what the Dockerfile relies on in the official images: Debian 12, user 999, the volume /data, redis-cli, and
# an entrypoint that supplies the server's name and, in Redis's, loads the bundled modules last.
set -euo pipefail
export BUILDAH_ISOLATION=chroot BUILDAH_FORMAT=docker
redis=$1 valkey=$2 redisbloom=$3 other_module=$4

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mmdebstrap --quiet --variant=apt bookworm "$work/debian.tar"

start() {
    container=$(buildah from scratch)
    buildah add --quiet "$container" "$work/debian.tar" /
    buildah config --env PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$container"
}
put() { buildah copy --quiet "$container" "$@"; }
finish() { buildah commit --quiet --rm "$container" "stand-in-$1"; }

start
buildah run "$container" sh -c 'apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev' >/dev/null
for folder in bin lib; do
    put "$(rustc --print sysroot)/$folder" "/usr/local/$folder"
done
put /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
finish rust

server() {
    local name=$1 program=$2
    start
    put "$program" "/usr/local/bin/$name-server"
    put "$(dirname "$program")/$name-cli" /usr/local/bin/redis-cli
    for library in $(ldd "$program" | awk '/libssl|libcrypto/ { print $3 }'); do
        put "$(realpath "$library")" "/usr/local/lib/$(basename "$library")"
    done
    cat >"$work/docker-entrypoint.sh" <<END
#!/bin/sh
case \$1 in -* | *.conf) set -- $name-server "\$@" ;; esac
for module in /usr/local/lib/redis/modules/*.so; do
    [ "\$1" = redis-server ] && [ -x "\$module" ] && set -- "\$@" --loadmodule "\$module"
done
exec "\$@"
END
    chmod +x "$work/docker-entrypoint.sh"
    put "$work/docker-entrypoint.sh" /usr/local/bin/
    buildah run "$container" sh -c "ldconfig && groupadd -g 999 $name && useradd -r -u 999 -g 999 $name &&
        install -d -o $name -g $name /data"
    buildah config --volume /data --workingdir /data --port 6379 \
        --entrypoint '["docker-entrypoint.sh"]' --cmd "$name-server" "$container"
}

server redis "$redis"
put "$redisbloom" /usr/local/lib/redis/modules/redisbloom.so
put "$other_module" /usr/local/lib/redis/modules/other.so
finish redis

server valkey "$valkey"
buildah run "$container" ln -s valkey-server /usr/local/bin/redis-server
finish valkey
