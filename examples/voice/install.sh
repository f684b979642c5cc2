#!/bin/sh
# Installs what the application needs here, and fetches OpenAI's whisper-base.
# Tutti itself needs espeak-ng and its extra `voices`.
set -eu
cd "$(dirname "$0")"
if [ ! -e venv/installed ]; then
    "${PYTHON:-python3}" -m venv venv
    venv/bin/pip install --quiet --disable-pip-version-check torch==2.13.0 transformers==5.27.1 paho-mqtt==2.2.0
    venv/bin/python -c 'import transformers; transformers.pipeline("automatic-speech-recognition", "openai/whisper-base")'
    touch venv/installed
fi
