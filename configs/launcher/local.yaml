# @package _global_
defaults:
  - override /hydra/launcher: submitit_local

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      shard: range(${shards})
  launcher:
    submitit_folder: ${hydra.sweep.dir}/%j
    stderr_to_stdout: true
    timeout_min: 525600 # A year; submitit has no way to say "none".
