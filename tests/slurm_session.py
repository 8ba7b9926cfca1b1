"""Run under with-slurm: the sample audit on CPUs with one job cancelled, then a seed on a GPU."""

import re
import subprocess
import sys
import time
from pathlib import Path

out, options = Path(sys.argv[1]), sys.argv[2:]
audit = [sys.executable, "-P", "-m", "ghost", "audit", *options, "--out", out, "--partition=cpu"]
hurry = ["--", "--seconds-between-status-checks=1", "--slurm-init-seconds-before-status-checks=1"]

with subprocess.Popen([*audit, "--profile=slurm", "--seeds=1", *hurry]) as process:
    while process.poll() is None:
        queue = subprocess.check_output(["squeue", "-h", "-t", "R", "-o", "%i %k"], text=True)
        if job := re.search(r"^(\d+) rule_train", queue, re.MULTILINE):
            subprocess.run(["scancel", job[1]], check=True)
            break
        time.sleep(0.2)
if process.returncode:
    sys.exit(process.returncode)
(out.parent / "on_cpus.csv").write_bytes((out / "audit.csv").read_bytes())

gpu = ["--profile=slurm-gpu", "--gpu-partition=gpu", "--seeds=2"]
subprocess.run([*audit, *gpu, *hurry, "--until", "train"], check=True)
(out.parent / "jobs.txt").write_bytes(subprocess.check_output(["scontrol", "-o", "show", "job"]))
