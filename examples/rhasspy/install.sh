#!/bin/sh
# Installs Rhasspy's dialogue manager and NLU here, and trains the NLU on sentences.ini.
# They get a virtual environment of their own, as they pin an old MQTT library.
set -eu
cd "$(dirname "$0")"
if [ ! -e venv/installed ]; then
    "${PYTHON:-python3}" -m venv venv
    venv/bin/pip install --quiet --disable-pip-version-check rhasspy-nlu-hermes==0.5.1 rhasspy-dialogue-hermes==0.6.1
    touch venv/installed
fi
venv/bin/python -c '
import rhasspynlu as nlu
graph = nlu.intents_to_graph(nlu.parse_ini(open("sentences.ini").read()))
nlu.graph_to_gzip_pickle(graph, open("graph.pickle.gz", "wb"))'
