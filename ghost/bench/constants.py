"""Choosing the analysis' constants on all sets but one, and scoring them on the one left out."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from sklearn.metrics import average_precision_score

from ghost.analysis import chances, label_model, verdicts
from ghost.analysis.beliefs import infer_beliefs
from ghost.analysis.label_model import fit_label_model
from ghost.analysis.prior import Prior
from ghost.analysis.verdicts import reach_verdicts
from ghost.bench.scores import OURS, f1
from ghost.results.error_counts import assess
from ghost.results.judgements import read_evidence
from ghost.results.rows import Rows
from ghost.results.store import Store

LEFT_OUT = f"{OURS}, constants from the other sets"
F1_SLACK = 0.03
SHORTFALL_WEIGHT = 3  # a point below cleanlab counts this many times more than a point above

Grid = dict[tuple[Any, str], list[Any]]  # by module and constant
RANKING: Grid = {
    (label_model, "REFERENCE_RATE"): [0.05, 0.1, 0.15],
    (label_model, "PRIOR_DEVIATIONS"): [
        label_model.PRIOR_DEVIATIONS | {"class_rates": rates, "confusion_logits": confusions}
        for rates, confusions in ((0.2, 0.6), (0.35, 1.0), (0.5, 1.5))
    ],
}
FLAGS: Grid = {
    (verdicts, "DOUBTFUL_FROM"): [0.25, 0.3, 0.35, 0.4],
    (chances, "FLOOR_SHARES"): [(0.05, 0.2), (0.15, 0.3), (0.2, 0.4)],
    (chances, "LEANS"): list(product([-0.7, -0.5, 0.0], [4.0, 8.0])),
}


@dataclass(frozen=True)
class Scored:
    """A finished audit with known errors, and what tuned cleanlab scores on it."""

    name: str
    folder: Path
    wrong: np.ndarray
    known: np.ndarray
    cleanlab: dict[str, Any]


def left_out_rows(sets: list[Scored]) -> Iterator[dict[str, Any]]:
    """For each set, its AP and F1 with the constants that are best on the others."""
    if len(sets) < 2:
        return
    aps = _left_out(RANKING, [*map(_ap_of, sets)], [s.cleanlab["ap"] for s in sets])
    f1s = _left_out(FLAGS, [*map(_f1_of, sets)], [s.cleanlab["f1"] - F1_SLACK for s in sets])
    for scored, (ap, ranking), (score, flags) in zip(sets, aps, f1s, strict=True):
        row = {"labels": scored.name, "method": LEFT_OUT, "errors": int(scored.wrong.sum())}
        yield row | {"ap": ap, "f1": score, "tuned": f"{ranking}; {flags}"}


def _left_out(
    grid: Grid, scorers: list[Callable[[], float]], goals: list[float]
) -> list[tuple[float, str]]:
    choices, scores = list(product(*grid.values())), []
    for choice in choices:
        with ExitStack() as patches:
            for (module, name), value in zip(grid, choice, strict=True):
                patches.enter_context(patch.object(module, name, value))
            scores.append([score() for score in scorers])
    gaps = np.array(scores) - goals
    worth = gaps + SHORTFALL_WEIGHT * gaps.clip(max=0)
    best = (worth.sum(axis=1, keepdims=True) - worth).argmax(axis=0)
    return [(scores[choice][i], _described(choices[choice])) for i, choice in enumerate(best)]


def _described(choice: tuple[Any, ...]) -> str:
    shown = (
        (v["class_rates"], v["confusion_logits"]) if isinstance(v, dict) else v for v in choice
    )
    return " ".join(map(str, shown))


def _ap_of(scored: Scored) -> Callable[[], float]:
    store = Store.open(scored.folder)
    rows, evidence = Rows.of(store), read_evidence(scored.folder)
    examples = assess(store, {}).prior.examples

    def score() -> float:
        ordered = examples.take(rows.order)
        beliefs = infer_beliefs(fit_label_model(evidence, ordered), evidence, ordered)
        with patch.object(chances, "REFERENCE_RATE", label_model.REFERENCE_RATE):
            p_wrong = rows.in_store_order(reach_verdicts(beliefs, ordered).p_wrong)
        return float(average_precision_score(scored.wrong[scored.known], p_wrong[scored.known]))

    return score


def _f1_of(scored: Scored) -> Callable[[], float]:
    known = assess(Store.open(scored.folder), {}).prior

    def score() -> float:
        # Called past its cache, while the floors that it rests on are kept.
        found = reach_verdicts(known.beliefs, known.examples, vars(Prior)["chances"].func(known))
        return f1(scored.wrong[scored.known], found.suspected[scored.known])

    return score
