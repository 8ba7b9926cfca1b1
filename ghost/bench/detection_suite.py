"""Finding known errors in every set of the suite, with one set of defaults."""

from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ghost.bench.boxes import box_rows, unlabelled_rows
from ghost.bench.comparison import compare
from ghost.bench.constants import Scored, left_out_rows
from ghost.bench.detection_plot import plot_detection
from ghost.bench.results import write_results
from ghost.bench.scores import OURS
from ghost.bench.suite import Problem, problems, synthetic_problems
from ghost.bench.trial import folder_for, judge
from ghost.devices.hardware import describe_hardware
from ghost.errors import GhostError
from ghost.files.arrow import read_arrow, to_array
from ghost.log import log
from ghost.results import layout

SPLIT_FROM = 0.2
THOROUGH = ("CIFAR-100N", "faces")  # audited a second time, with the classes' names


def people_split(votes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Whether a fifth or more of an image's votes went to one class other than its label.

    The columns are the classes in sorted order.
    """
    others = np.where(np.unique(labels) == labels[:, None], 0, votes)
    return others.max(axis=1) >= SPLIT_FROM * votes.sum(axis=1)


def _run(problem: Problem, folder: Path) -> list[dict[str, Any]]:
    judge(problem.table, folder, problem.features)
    table = read_arrow(folder / layout.AUDIT)[0]
    if len(table) != len(problem.truth):
        raise GhostError(f"some images of {problem.name} could not be read")
    if problem.votes is None:
        return compare(problem.name, folder, problem.truth)
    split = people_split(problem.votes, problem.truth)
    called = to_array(table["verdict"]) == "ambiguous"
    counts = {"ambiguous": called.sum(), "people_split": split.sum(), "both": split[called].sum()}
    return [{"labels": problem.name, "method": OURS, **counts}]


def _thorough(problem: Problem, out: Path) -> list[dict[str, Any]]:
    judge(
        problem.table, folder := folder_for(name := f"{problem.name}, thorough", out), thorough=True
    )
    return compare(name, folder, problem.truth, peers=False)


def run_detection_suite(data: Path, out: Path) -> pa.Table:
    """Each audit and the baselines' results are kept under `out`, for the next run to use."""
    out.mkdir(parents=True, exist_ok=True)
    rows, scored = [], []
    for problem in chain(problems(data), synthetic_problems()):
        log.info(f"\n{problem.name}")
        rows += (found := _run(problem, folder := folder_for(problem.name, out)))
        if peer := next((row for row in found if row["method"] == "cleanlab"), None):
            scored.append(Scored(problem.name, folder, problem.wrong, problem.known, peer))
        if problem.name in THOROUGH:
            rows += _thorough(problem, out)
    rows += [*left_out_rows(scored), *box_rows(data, out), *unlabelled_rows(data, out)]
    hardware = describe_hardware("cpu")
    return write_results(out / "detection", rows, plot_detection(rows), hardware, {})
