#!/bin/sh
# Installs Node-RED and its geofence node here. Version 5 would need a newer Node.js than 20.
set -eu
cd "$(dirname "$0")"
npm install --silent --no-audit --no-fund --no-package-lock --ignore-scripts
