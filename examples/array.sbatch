#!/bin/bash
# Usage: sbatch [--gres=gpu:1] examples/array.sbatch +experiment=clique_rdpg output_dir=out
#SBATCH --job-name=graphsweep
#SBATCH --array=0-7
#SBATCH --cpus-per-task=8
#SBATCH --mem=16G
#SBATCH --time=1:00:00
#SBATCH --requeue
#SBATCH --open-mode=append

# To run only some shards again: SHARDS=8 sbatch --array=2,5 ...
export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK
exec python -m engine.sweep "$@" \
    shards="${SHARDS:-$SLURM_ARRAY_TASK_COUNT}" shard="$SLURM_ARRAY_TASK_ID"
