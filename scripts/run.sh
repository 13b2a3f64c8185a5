#!/usr/bin/env bash
# Runs $REDIS_SERVER in the foreground with the module: run.sh MODULE DATA_DIR PORT PORT_ORIGIN
set -eu
module=$1 data=$2 port=$3

in_use() { (exec 3<>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }

# A port that the user did not choose gives way to whatever holds it.
while [ "$4" = file ] && in_use "$port"; do
    echo "Port $port is in use."
    port=$((port + 1))
done

mkdir -p "$data"
echo "Starting $REDIS_SERVER. Connect with: redis-cli -p $port"
exec "$REDIS_SERVER" redis.conf --port "$port" --dir "$data" --loadmodule "$module"
