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

data=$(mktemp -d)
pids=() nodes=()
trap 'kill "${pids[@]}" 2>/dev/null; wait; rm -rf "$data"' EXIT
trap 'exit' INT TERM
for port in $ports; do
    mkdir "$data/$port"
    "$REDIS_SERVER" redis.conf --port "$port" --dir "$data/$port" --logfile log --save "" \
        --cluster-enabled yes --loadmodule "$module" &
    pids+=($!) nodes+=("127.0.0.1:$port")
    until "$cli" -p "$port" ping >/dev/null 2>&1; do
        kill -0 $! 2>/dev/null || { cat "$data/$port/log" >&2; exit 1; }
        sleep 0.1
    done
done

"$cli" --cluster create "${nodes[@]}" --cluster-replicas 1 --cluster-yes >/dev/null
for port in $ports; do
    until "$cli" -p "$port" cluster info | grep -q cluster_state:ok; do sleep 0.1; done
done
echo "The cluster is up. Connect with: redis-cli -c -p $first    Stop it with Ctrl-C."
wait
