# Any scheduler. Give its command with --cluster-generic-submit-cmd; it may use {threads},
# {resources.mem_mb} and {resources.runtime}, which is in minutes.
executor: cluster-generic
jobs: 100
max-threads: 2  # for decoding and features; every other job takes one
retries: 2
latency-wait: 30
rerun-incomplete: true
