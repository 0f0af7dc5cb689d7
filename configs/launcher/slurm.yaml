# @package _global_
defaults:
  - override /hydra/launcher: submitit_slurm

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      shard: range(${shards})
  launcher:
    submitit_folder: ${hydra.sweep.dir}/%j
    stderr_to_stdout: true
    name: graphsweep
    cpus_per_task: 8
    mem_gb: 16
    timeout_min: 60
    max_num_timeout: 24 # A job that runs out of time is requeued, and resumes.
    additional_parameters:
      requeue: true
    setup:
      # Slurm 22.05's srun does not inherit the count, and not every cluster binds jobs to cores.
      - export SRUN_CPUS_PER_TASK=$SLURM_CPUS_ON_NODE OMP_NUM_THREADS=$SLURM_CPUS_ON_NODE
