#!/bin/bash
# A sweep or a dynamic study as a Slurm array, with a GPU for each shard:
#     sbatch array.sh sweep.cfg [OPTION]...
# Submit it again to go on after the time limit or a failure; what is finished is skipped.

#SBATCH --job-name=petrecon
#SBATCH --array=0-7
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=32G
#SBATCH --time=01:00:00
#SBATCH --signal=B:TERM@60
#SBATCH --output=petrecon-%A_%a.log

set -eu
export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK

# The array must run from 0 without gaps. To repeat some of its shards, set SHARDS to its full size.
# With exec, the signal before the time limit reaches petrecon, which saves a checkpoint.
exec petrecon run --device cuda "$@" \
    --shard "$SLURM_ARRAY_TASK_ID/${SHARDS:-$SLURM_ARRAY_TASK_COUNT}"
