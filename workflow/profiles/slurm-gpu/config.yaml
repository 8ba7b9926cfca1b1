# Slurm, with a GPU for each job that trains or computes features.
executor: slurm
slurm-status-command: squeue  # unlike sacct, it needs no accounting database
slurm-init-seconds-before-status-checks: 5
jobs: 100
max-threads: 2  # for decoding and features; every other job takes one
retries: 2
latency-wait: 30
rerun-incomplete: true
config:
  device: cuda  # so that a job that holds a GPU never trains on the CPU instead
set-resources:
  features:
    gpu: 1
  prepare:
    gpu: 1
  names:
    gpu: 1
  dense_heads:
    gpu: 1
  dense_shard:
    gpu: 1
  propose:
    gpu: 1
  train:
    gpu: 1
  train_relabelled:
    gpu: 1
