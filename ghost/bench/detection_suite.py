"""Finding known errors in every set of the suite, with one set of defaults."""

from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np
import pyarrow as pa

from ghost.api.audit import audit
from ghost.bench.boxes import box_rows, unlabelled_rows
from ghost.bench.comparison import compare
from ghost.bench.detection_plot import plot_detection
from ghost.bench.results import write_results
from ghost.bench.scores import OURS
from ghost.bench.suite import Problem, problems
from ghost.devices.hardware import describe_hardware
from ghost.errors import GhostError
from ghost.files.arrow import to_array
from ghost.log import log

SETTINGS: dict[str, Any] = {"seeds": 1, "self_check": False}  # neither bears on a verdict
SPLIT_FROM = 0.2


def people_split(votes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Whether a fifth or more of an image's votes went to one class other than its label.

    The columns are the classes in sorted order.
    """
    others = np.where(np.unique(labels) == labels[:, None], 0, votes)
    return others.max(axis=1) >= SPLIT_FROM * votes.sum(axis=1)


def _run(problem: Problem, folder: Path) -> list[dict[str, Any]]:
    start = perf_counter()
    table = audit(problem.table, folder, features=problem.features, **SETTINGS)
    if len(table) != len(problem.truth):
        raise GhostError(f"some images of {problem.name} could not be read")
    if problem.votes is None:
        return compare(problem.name, folder, problem.truth.astype(str), perf_counter() - start)
    split = people_split(problem.votes, problem.truth)
    called = to_array(table["verdict"]) == "ambiguous"
    counts = {"ambiguous": called.sum(), "people_split": split.sum(), "both": split[called].sum()}
    return [{"labels": problem.name, "method": OURS, **counts}]


def run_detection_suite(data: Path, out: Path) -> pa.Table:
    out.mkdir(parents=True, exist_ok=True)
    rows = []
    for problem in problems(data):
        log.info(f"\n{problem.name}")
        with TemporaryDirectory(dir=out) as scratch:
            rows += _run(problem, Path(scratch))
    with TemporaryDirectory(dir=out) as scratch:
        rows += box_rows(data, Path(scratch), SETTINGS)
        rows += unlabelled_rows(data, Path(scratch), SETTINGS)
    if not rows:
        raise GhostError(f"{data} holds none of the suite's sets (docs/benchmarks.md)")
    hardware = describe_hardware("cpu")
    return write_results(out / "detection", rows, plot_detection(rows), hardware, SETTINGS)
