#!/usr/bin/env bash
# One process on each node, which uses all of that node's GPUs. From an active environment:
#
#   sbatch --nodes=2 --gpus-per-node=4 launch/slurm.sh train --audio=DATA --out=RUN --preset=thesis
#
# Submit the same line again to go on. The signal gives training two minutes in which to save.
#SBATCH --job-name=vqapc
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --requeue
#SBATCH --signal=TERM@120
set -euo pipefail

# --restartable covers flag files.
if [[ " $* " == *" --overwrite"* ]]; then
    echo "--overwrite would delete the run each time that the job is requeued" >&2
    exit 1
fi
first="$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)"
port="${VQAPC_PORT:-$((20000 + SLURM_JOB_ID % 10000))}"
# Each task has its own SLURM_PROCID, so the inner shell expands it.
exec srun bash -c 'exec vqapc "$@" --process_id="$SLURM_PROCID"' vqapc "$@" \
    --restartable --coordinator="$first:$port" --num_processes="$SLURM_JOB_NUM_NODES"
