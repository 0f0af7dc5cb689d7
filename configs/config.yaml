defaults:
  - _self_
  - launcher: null # local or slurm: one job for each shard
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

study: null # The class to run; set by +experiment=NAME.
budget: full # full or quick
seed: 0

# These never change a row.
device: auto # auto, cpu, cuda or cuda:N
output_dir: null # Default: outputs/<experiment>-<hash of the settings>
workers: null # Processes. Default: one for each core
batch_size: null # Cells in a batch. Default: from their cost and the free memory
report_only: false # Rebuild the outputs from what is stored, and run nothing
shards: 1 # Parts of about equal cost, which share one folder
shard: null # The part to run, from 0. A launcher runs them all by default

hydra:
  output_subdir: null
  job:
    name: sweep
    chdir: false
  run:
    dir: .
  sweep:
    dir: ${oc.env:GRAPHSWEEP_SCRATCH,.}
    subdir: .
  callbacks:
    multirun:
      _target_: engine.sweep.multirun.Multirun
  help:
    app_name: python -m engine.sweep
    header: "Usage: python -m engine.sweep +experiment=NAME [budget=quick] [KEY=VALUE ...]\n"
    footer: "Add +experiment=NAME to see its settings. Each axis takes one value or a [list]."
