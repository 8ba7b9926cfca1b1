import os
import re
import shlex
import sys

from ghost.formats.builtin import BUILTIN_NAMES
from ghost.results import layout
from ghost import steps
from ghost.results.guard import require_audit_folder
from ghost.results.plan import ENSEMBLE, JUDGING, ROLES
from ghost.workflow import resources as needs
from ghost.workflow.jobs import CLOCK, Jobs, flag, set_clock, spans
from ghost.workflow.settings import HERE

# Through the interpreter, so that no environment need be active; -P keeps kernels/ off the path.
GHOST = shlex.join([sys.executable, "-P", "-u", "-m", "ghost"])
shell.prefix('set -euo pipefail; ghost() {{ {GHOST} "$@"; }}; ')

OUT = "" if HERE in AUDITS else "results/{name}/"
JOBS = {name: Jobs(Path(OUT.format(name=name)), request) for name, request in AUDITS.items()}
IS_THOROUGH = any(request.thorough for request in AUDITS.values())
IS_DENSE = any(own.is_dense for own in JOBS.values())
CORES = min(workflow.resource_settings.cores or 1, os.cpu_count())

if workflow.is_main_process:
    set_clock()


wildcard_constraints:
    name="|".join(map(re.escape, AUDITS)),
    role="|".join(ROLES),
    first=r"\d+",
    last=r"\d+",


def jobs(wildcards):
    return JOBS[wildcards.get("name", HERE)]


def out(path):
    return f"{OUT}{path}"


def written_by(*made):
    return [out(file) for step in made for file in step.writes]


def log_file(job):
    return out(layout.LOGS / f"{job}.log")


def captioned(file):
    """An output that `snakemake --report` shows."""
    caption = f"../report/{Path(file).stem}.rst"
    return report(out(file), caption=caption, category="{name}" if OUT else "Audit")


def folder(wildcards):
    return str(jobs(wildcards).folder)


def flags(*keys):
    """It takes `input`, since Snakemake then reruns nothing for a change: the keys decide that."""
    return lambda wildcards, input: jobs(wildcards).flags(*keys)


def source(wildcards, input):
    return jobs(wildcards).request.source


def read_by(own, made):
    """The files that these steps rest on, at any remove."""
    read = [need for step in made for need in (*step.needs, *own.used_by(step)) if need not in made]
    files = {str(own.folder / file) for step in read for file in step.writes}
    return sorted(files.union(read_by(own, read))) if read else []


def with_clock(files, is_current):
    """The same files either way, or Snakemake would run the job again for that change."""
    is_done = not workflow.is_main_process or is_current()
    return [ancient(file) if is_done else file for file in (*files, CLOCK)]


def inputs_of(*made, also=lambda own: []):
    def inputs(wildcards):
        own = jobs(wildcards)
        files = [*read_by(own, made), *also(own)]
        return with_clock(files, lambda: all(map(own.is_current, made)))

    return inputs


def fetched(own):
    require_audit_folder(own.folder, None)  # now, before Snakemake deletes a job's outputs
    return [str(own.folder / layout.FETCHED)] if own.request.source in BUILTIN_NAMES else []


def span_of(wildcards):
    return range(int(wildcards["first"]), int(wildcards["last"]) + 1)


def training_inputs(wildcards):
    own = jobs(wildcards)
    files = read_by(own, [steps.NEIGHBOURS if wildcards.role == JUDGING else steps.AGGREGATE])
    return with_clock(files, lambda: own.are_trained(wildcards.role, span_of(wildcards)))


def default_targets(wildcards):
    if HERE not in AUDITS:
        return ["results/fashion/sanity.png"]
    return [*map(str, layout.RESULTS)]


def memory(step):
    return lambda wildcards, input, attempt: needs.memory_mb(
        step, jobs(wildcards).folder, jobs(wildcards).request.source, attempt
    )


def runtime(step):
    def minutes(wildcards, input, attempt):
        own, runs = jobs(wildcards), len(span_of(wildcards)) if step == "train" else 0
        shards = own.shards() if step in ("features", "prepare") else 1
        shards = own.dense_shard_count() if step == "dense" else shards
        on_gpu = own.request.device == "cuda"
        return needs.minutes(step, own.folder, own.request.source, attempt, runs, shards, on_gpu)

    return minutes


def print_findings():
    """`ghost audit` prints its own."""
    from ghost.presentation.terminal import summary

    done = {(job.name, job.wildcards.get("name")) for job in workflow.dag.jobs}
    for name in sorted(name for step, name in done if step == "aggregate" and name):
        print(summary(JOBS[name].folder, is_whole=("conclude", name) in done), flush=True)
