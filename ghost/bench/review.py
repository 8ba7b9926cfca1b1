"""A review answered from the true labels: in our order, ranked again as it goes, and cleanlab's."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from matplotlib.figure import Figure

from ghost.analysis.evidence import Evidence, gather_evidence
from ghost.analysis.examples import UNDECIDED, Examples
from ghost.analysis.judges import JudgeInputs
from ghost.analysis.reviewed import beliefs_after_review
from ghost.analysis.space import map_space
from ghost.analysis.standardise import Standardised
from ghost.bench import baselines, suite
from ghost.bench.results import write_results
from ghost.bench.scores import OURS
from ghost.devices.hardware import describe_hardware
from ghost.presentation.figures.style import ACCENT, MUTED, new_figure

SEEN, BETWEEN_RANKINGS = 3000, 100
AGAIN = f"{OURS}, ranking again"


def reviewed_order(
    evidence: Evidence, examples: Examples, truth: np.ndarray, step: int
) -> np.ndarray:
    """The method learns a row's true class only once it has asked for it."""
    outcomes, order = np.full(len(truth), UNDECIDED), np.arange(0)
    while len(order) < min(SEEN, len(truth)):
        suspicion = beliefs_after_review(evidence, examples, outcomes).suspicion
        asked = np.lexsort((-suspicion, outcomes != UNDECIDED))[:step]
        outcomes[asked], order = truth[asked], np.concatenate([order, asked])
    return order


def _rows(problem: suite.Problem) -> Iterator[dict[str, Any]]:
    names, labels = np.unique(problem.table["label"].to_numpy(), return_inverse=True)
    truth, examples = np.searchsorted(names, problem.truth), Examples.plain(labels, len(names))
    assert problem.features is not None
    inputs = Standardised.by(problem.features, np.arange(len(labels)))[:]
    evidence = gather_evidence(JudgeInputs(examples, map_space(inputs, examples)))
    predicted, _ = baselines.regressions(inputs.astype(np.float32), labels, problem.wrong)
    theirs = baselines.confident_learning(predicted, labels, problem.wrong)["cleanlab"].ranking
    orders = {
        "cleanlab": np.argsort(-theirs, kind="stable"),
        OURS: reviewed_order(evidence, examples, truth, SEEN),
        AGAIN: reviewed_order(evidence, examples, truth, BETWEEN_RANKINGS),
    }
    for method, order in orders.items():
        found = problem.wrong[order[:SEEN]].cumsum()
        for seen in range(BETWEEN_RANKINGS, len(found) + 1, BETWEEN_RANKINGS):
            counts = {"seen": seen, "found": int(found[seen - 1])}
            yield {"labels": problem.name, "method": method, **counts} | {
                "per_100": 100 * counts["found"] / seen
            }


def _plot(rows: list[dict[str, Any]]) -> Figure:
    figure, cases = new_figure(11, 3.6), list(dict.fromkeys(row["labels"] for row in rows))
    styles = {"cleanlab": (MUTED, "-"), OURS: (ACCENT, ":"), AGAIN: (ACCENT, "-")}
    for axes, case in zip(figure.subplots(1, len(cases), squeeze=False)[0], cases, strict=True):
        for method, (colour, line) in styles.items():
            own = [row for row in rows if (row["labels"], row["method"]) == (case, method)]
            points = ([row[key] for row in own] for key in ("seen", "per_100"))
            axes.plot(*points, line, color=colour, label=method)
        axes.set(title=case, xlabel="Images seen")
    figure.axes[0].set_ylabel("Errors found per 100 seen")
    figure.axes[0].legend(frameon=False)
    return figure


def run_review_benchmark(data: Path, out: Path) -> pa.Table:
    suite.require_sets(data, "cifar10n")
    out.mkdir(parents=True, exist_ok=True)
    problems = islice(suite.READERS["cifar10n"](data / "cifar10n"), 3)
    rows = [row for problem in problems for row in _rows(problem)]
    settings = {"seen": SEEN, "between_rankings": BETWEEN_RANKINGS}
    return write_results(out / "review", rows, _plot(rows), describe_hardware("cpu"), settings)
