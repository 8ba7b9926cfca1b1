"""Run under with-slurm: an audit with one job cancelled, a user's own profile, then a GPU job."""

import re
import subprocess
import sys
import time
from pathlib import Path

out, options = Path(sys.argv[1]), sys.argv[2:]
audit = [sys.executable, "-P", "-m", "ghost", "audit", *options, "--out", out, "--partition=cpu"]
hurry = ["--", "--seconds-between-status-checks=1", "--slurm-init-seconds-before-status-checks=1"]

# Each job costs three interpreters, and test_crashes.py runs the rules that draw.
first = ["--profile=slurm", "--seeds=1", *hurry, "--until", "conclude"]
with subprocess.Popen([*audit, *first]) as process:
    while process.poll() is None:
        queue = subprocess.check_output(["squeue", "-h", "-t", "R", "-o", "%i %k"], text=True)
        if job := re.search(r"^(\d+) rule_train", queue, re.MULTILINE):
            subprocess.run(["scancel", job[1]], check=True)
            break
        time.sleep(0.2)
if process.returncode:
    sys.exit(process.returncode)
(out.parent / "on_cpus.csv").write_bytes((out / "audit.csv").read_bytes())

own = out.parent / "my profile"
own.mkdir()
(own / "config.yaml").write_text(
    "executor: cluster-generic\ncluster-generic-submit-cmd: submit.sh\njobs: 2\n"
)
(own / "submit.sh").write_text(
    '#!/bin/sh\nexec sbatch --parsable --comment=own -o /dev/null "$1"\n'
)
(own / "submit.sh").chmod(0o755)
subprocess.run([*audit, "--profile", own, "--seeds=2", *hurry[:2], "--until", "train"], check=True)

# The GPU is only pretended, so this job fails as often as it is tried.
gpu = ["--profile=slurm-gpu", "--gpu-partition=gpu", "--seeds=3", *hurry, "--until", "train"]
limits = ["--set-resources", "train:runtime=77", "--retries", "1"]
failed = subprocess.run([*audit, *gpu, *limits], stderr=subprocess.PIPE)
(out.parent / "gpu_error.txt").write_bytes(failed.stderr)
(out.parent / "jobs.txt").write_bytes(subprocess.check_output(["scontrol", "-o", "show", "job"]))
