#!/bin/sh
# Runs Tutti, its broker and Home Assistant in a network namespace that has only loopback. This needs Linux.
#   sh run.sh [OPTIONS]      is `tutti run` of this suite
#   sh run.sh replay ...     is any other command of Tutti's
set -eu
case ${1:--} in -*) set -- run "$(dirname "$0")" "$@" ;; esac
exec unshare --net --map-root-user sh -c 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec tutti "$@"' sh "$@"
