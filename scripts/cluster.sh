#!/usr/bin/env bash
# Runs a throwaway cluster of $REDIS_SERVER until interrupted: cluster.sh MODULE FIRST_PORT
set -eu
module=$1 first=$2
cli=$(scripts/setup.sh cli)
ports=$(seq "$first" $((first + 5)))

for port in $ports; do
    if (exec 3<>"/dev/tcp/127.0.0.1/$port") 2>/dev/null; then
        echo "Port $port is in use. Choose others with CLUSTER_PORT=." >&2
        exit 1
    fi
done

# await PORT TEXT COMMAND...: waits up to a minute for the node's reply to have the text.
await() {
    local deadline=$((SECONDS + 60))
    until timeout 5 "$cli" -p "$1" "${@:3}" 2>/dev/null | grep -q "$2"; do
        if [ $SECONDS -ge $deadline ] || ! kill -0 "${pids[$1 - first]}" 2>/dev/null; then
            echo "The node on port $1 did not come up:" >&2
            cat "$data/$1/log" >&2
            exit 1
        fi
        sleep 0.1
    done
}

data=$(mktemp -d)
pids=() nodes=()
trap 'kill "${pids[@]}" 2>/dev/null; wait; rm -rf "$data"' EXIT
trap 'exit' INT TERM
for port in $ports; do
    mkdir "$data/$port"
    "$REDIS_SERVER" redis.conf --port "$port" --dir "$data/$port" --logfile log --save "" \
        --cluster-enabled yes --loadmodule "$module" &
    pids+=($!) nodes+=("127.0.0.1:$port")
    await "$port" PONG ping
done

timeout --foreground --verbose 60 \
    "$cli" --cluster create "${nodes[@]}" --cluster-replicas 1 --cluster-yes >/dev/null
for port in $ports; do
    await "$port" cluster_state:ok cluster info
done
echo "The cluster is up. Connect with: redis-cli -c -p $first    Stop it with Ctrl-C."
wait
