#!/bin/sh
# `tutti run` of this suite with your options, and then the accuracy at each noise level. It fails if either does.
set -u
here=$(dirname "$0")
out=tutti-runs/voice-$(date +%Y%m%d-%H%M%S)
tutti run "$here" --no-shrink --out "$out" "$@"
status=$?
"${PYTHON:-python3}" "$here/accuracy.py" "$out" || [ $status -ne 0 ] || status=1
exit $status
