import os
import re
import shlex
import sys
from functools import cache

from ghost.data.builtin import BUILTIN_NAMES
from ghost.data.fingerprint import source_fingerprint
from ghost.files import layout
from ghost.files.receipts import withdraw_stale_receipts
from ghost.stages.plan import ENSEMBLE, ROLES, run_count
from ghost.workflow import resources as needs
from ghost.workflow.settings import HERE

# Through the interpreter, so that no environment need be active; -P keeps kernels/ off the path.
GHOST = shlex.join([sys.executable, "-P", "-u", "-m", "ghost"])
shell.prefix('set -euo pipefail; ghost() {{ {GHOST} "$@"; }}; ')

ENVIRONMENT = "../envs/ghost.yaml"
OUT = "" if HERE in AUDITS else "results/{name}/"
MNIST = "results/mnist"
POC_JOB = "poc_{ghosts}_{decoder}_{first}-{last}"
ANALYSES = ["ghost_classes", "unanimous", "spread", "hits", "thresholds"]
CORES = min(workflow.resource_settings.cores or 1, os.cpu_count())


wildcard_constraints:
    name="|".join(map(re.escape, AUDITS)),
    role="|".join(ROLES),
    first=r"\d+",
    last=r"\d+",


def out(path):
    return f"{OUT}{path}"


def log_file(job):
    return out(layout.LOGS / f"{job}.log")


def captioned(file):
    """An output that `snakemake --report` shows."""
    caption = f"../report/{Path(file).stem}.rst"
    return report(out(file), caption=caption, category="{name}" if OUT else "Audit")


def name_of(wildcards):
    return wildcards.get("name", HERE)


def folder_named(name):
    return Path(OUT.format(name=name))


def folder(wildcards):
    return str(folder_named(name_of(wildcards)))


def settings(wildcards):
    return AUDITS[name_of(wildcards)]


def setting(key):
    return lambda wildcards: settings(wildcards)[key]


def flag(key, value):
    option = key.replace("_", "-")
    if isinstance(value, bool):
        return f"--{'' if value else 'no-'}{option}"
    return f"--{option}={value}"


def flags(*keys):
    """The settings as options, quoted for the shell."""
    return lambda wildcards: shlex.join(
        flag(key, settings(wildcards)[key]) for key in keys if settings(wildcards)[key] is not None
    )


def plan_estimate_flags(wildcards):
    return f"{flags('seeds', 'self_check')(wildcards)} --cores={CORES}"


def fetched(wildcards):
    is_builtin = settings(wildcards)["source"] in BUILTIN_NAMES
    return [out(layout.FETCHED).format(**wildcards)] if is_builtin else []


@cache
def fingerprint_of(source, image_column):
    try:
        return source_fingerprint(source, image_column=image_column)
    except GhostError:
        return "unreadable"  # the decode job says why, with no traceback


def data_fingerprint(wildcards):
    return fingerprint_of(settings(wildcards)["source"], settings(wildcards)["image_column"])


def model_fingerprint(wildcards):
    """Changes when the user's features, or the files of a local backbone, do."""
    given = settings(wildcards)
    files = [Path(given["features"])] if given["features"] else Path(given["backbone"]).glob("*")
    return sorted(f"{f.stat().st_size} {f.stat().st_ctime_ns}" for f in files if f.is_file())


def spans(count, size):
    """Such as 0-4, 5-9: the first and last run of each job."""
    return [f"{first}-{min(first + size, count) - 1}" for first in range(0, count, size)]


def receipts(*roles):
    def paths(wildcards):
        given = settings(wildcards)
        return [
            out(layout.RECEIPTS / f"{role}_{span}.json").format(**wildcards)
            for role in roles
            for span in spans(run_count(role, given["seeds"]), given["seeds_per_job"])
        ]

    return paths


def default_targets(wildcards):
    """For `ghost audit`, all that must exist: Snakemake remakes only what a target asks for."""
    if HERE not in AUDITS:
        return ["results/fashion/sanity.png"]
    roles = [name for name, role in ROLES.items() if AUDITS[HERE]["self_check"] or not role.planted]
    return [*map(str, (*layout.RESULTS, layout.INDEX, layout.IMAGES)), *receipts(*roles)(wildcards)]


def self_check_result(wildcards):
    return [out(layout.SELF_CHECK).format(**wildcards)] if settings(wildcards)["self_check"] else []


def memory(step):
    return lambda wildcards, input, attempt: needs.memory_mb(
        step, Path(folder(wildcards)), settings(wildcards)["source"], attempt
    )


def runtime(step):
    def minutes(wildcards, input, attempt):
        runs = int(wildcards["last"]) - int(wildcards["first"]) + 1 if step == "train" else 0
        source = settings(wildcards)["source"]
        return needs.minutes(step, Path(folder(wildcards)), source, attempt, runs)

    return minutes


def mnist_folder(wildcards):
    return MNIST


def on_mnist(function):
    """For rules outside results/<name>/, whose wildcards hold no name."""
    return lambda wildcards, input, attempt: function(
        {**wildcards, "name": "mnist"}, input, attempt
    )


def poc_receipts(wildcards):
    mnist = AUDITS["mnist"]
    return [
        f"{MNIST}/{layout.RECEIPTS}/poc_{ghosts}_{kind}_{span}.json"
        for ghosts in ("none", "alone", "all")
        for kind, count in (("no-decoder", mnist["seeds"]), ("decoder", 1))
        for span in spans(count, mnist["seeds_per_job"])
    ]


def poc_flags(wildcards):
    return shlex.join([flag("image", config["poc_image"]), flag("label", config["poc_label"])])


def detection_arguments(wildcards):
    """With no source in the config, the command says what it needs."""
    if not (given := config["detection"]):
        return ""
    options = [flag(key, given[key]) for key in ("truth_column", "features") if key in given]
    options += [flag("label_column", column) for column in given["label_columns"]]
    return shlex.join([*options, flag("seeds", config["seeds"]), "--", given["source"]])


def print_findings():
    """`ghost audit` prints its own."""
    from ghost.stages.summary import summary

    jobs = {(job.name, job.wildcards.get("name")) for job in workflow.dag.jobs}
    for name in sorted(name for step, name in jobs if step == "aggregate" and name):
        print(summary(folder_named(name), is_whole=("conclude", name) in jobs), flush=True)


if workflow.is_main_process:
    for audit_name in AUDITS:
        withdraw_stale_receipts(folder_named(audit_name))
