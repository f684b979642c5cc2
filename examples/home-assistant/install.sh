#!/bin/sh
# Installs Home Assistant here, in a virtual environment of its own. It needs Python 3.13.2 or later: set PYTHON.
set -eu
cd "$(dirname "$0")"
[ ! -e venv/installed ] || exit 0
python=${PYTHON:-python3}
if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 13, 2))'; then
    echo "Home Assistant needs Python 3.13.2 or later. Name one, as in: PYTHON=python3.13 sh install.sh" >&2
    exit 2
fi
"$python" -m venv venv
install() { venv/bin/pip install --quiet --disable-pip-version-check "$@"; }
install homeassistant==2026.2.3

# Home Assistant would fetch these as it starts. They are what its built-in integrations and MQTT import.
install --constraint venv/lib/python3*/site-packages/homeassistant/package_constraints.txt \
    home-assistant-frontend paho-mqtt PyTurboJPEG av numpy hassil home-assistant-intents mutagen ha-ffmpeg \
    pymicro-vad pyspeex-noise
touch venv/installed
