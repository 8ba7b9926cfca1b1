# Slurm on CPUs. The rules size their own memory and time.
executor: slurm
slurm-status-command: squeue  # unlike sacct, it needs no accounting database
slurm-init-seconds-before-status-checks: 5
jobs: 100
max-threads: 2  # for decoding and features; every other job takes one
retries: 2
latency-wait: 30
rerun-incomplete: true
