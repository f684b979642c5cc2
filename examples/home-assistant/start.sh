#!/bin/sh
# The suite's command: starts Home Assistant with an empty memory, on the broker at HOST and PORT.
set -eu
host=$1 port=$2

# Home Assistant looks for its network as it starts, and lets whoever first opens its web page become its owner.
if [ "$(sed -n 's/^ *\([^ :]*\):.*/\1/p' /proc/net/dev)" != lo ]; then
    echo "Home Assistant is started only where there is no network but loopback. Use: sh run.sh" >&2
    exit 2
fi
if [ ! -e venv/installed ]; then
    echo "Home Assistant is not installed. Use: sh install.sh" >&2
    exit 2
fi

config=$(mktemp -d -t home-assistant.XXXXXX)
trap 'rm -rf "$config"' EXIT
cp configuration.yaml "$config"

# The broker cannot be named in YAML. This is what adding the MQTT integration in the browser would store.
mkdir "$config/.storage"
cat > "$config/.storage/core.config_entries" <<END
{"version": 1, "minor_version": 1, "key": "core.config_entries", "data": {"entries": [
  {"entry_id": "broker", "domain": "mqtt", "title": "Broker", "source": "user", "version": 2, "minor_version": 1,
   "data": {"broker": "$host", "port": $port}}
]}}
END

venv/bin/python -m homeassistant --config "$config" --skip-pip --log-no-color &
pid=$!
trap 'kill -KILL $pid; wait $pid; exit' INT TERM # it has nothing to save
wait $pid
