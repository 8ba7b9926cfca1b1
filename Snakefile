import atexit
import gc
import sys
from pathlib import Path

from snakemake.utils import min_version

# Snakemake adds this folder, where a checkout's ghost/ would hide the installed package.
sys.path[:] = [entry for entry in sys.path if Path(entry) != Path(workflow.basedir)]

from ghost.errors import GhostError
from ghost.workflow.settings import read_config

min_version("9.14")
atexit.register(gc.freeze)  # on a cluster, every job starts Snakemake twice and leaves it twice


configfile: Path(workflow.basedir) / "workflow" / "config.yaml"


report: "workflow/report/workflow.rst"


try:
    CONFIG = read_config(config)
    AUDITS = CONFIG.audits()
except GhostError as error:
    raise WorkflowError(str(error)) from None


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/analysis.smk"
include: "workflow/rules/figures.smk"
include: "workflow/rules/paper.smk"
include: "workflow/rules/bench.smk"


rule all:
    default_target: True
    input:
        default_targets,


onsuccess:
    print_findings()
