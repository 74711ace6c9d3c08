#!/usr/bin/env bash
# Runs one command on every host of a Cloud TPU slice. Each needs `vqapc` on the PATH of a login
# shell, and the same audio. Results are written on the host that JAX numbers 0.
#
#   launch/cloud_tpu.sh NAME ZONE train --audio=DATA --out=RUN --preset=thesis
set -euo pipefail

if (($# < 3)); then
    echo "usage: $0 NAME ZONE COMMAND [FLAGS]" >&2
    exit 1
fi
name="$1" zone="$2"
shift 2
# gcloud runs the command again when its connection drops. --restartable covers flag files.
if [[ " $* " == *" --overwrite"* ]]; then
    echo "--overwrite would delete the run each time that the command is repeated" >&2
    exit 1
fi
# Quoted once for the shell that ssh starts, and once for the login shell.
command="$(printf '%q ' vqapc "$@" --restartable --distributed)"
exec gcloud compute tpus tpu-vm ssh "$name" --zone="$zone" --worker=all \
    --command="bash -lc $(printf '%q' "$command")"
