"""How much a split differs from the training split, in the accuracy that this costs."""

from dataclasses import replace
from typing import Any

import numpy as np

from ghost.analysis.examples import Examples
from ghost.analysis.folds import Folds
from ghost.analysis.judges import JudgeInputs
from ghost.analysis.judges.discriminant import Discriminant
from ghost.analysis.space import Points, Space
from ghost.files.matrix import blocks

SAMPLE_ROWS = 50_000
LARGE_FROM = 0.05
CLASS_HIT_FROM = 0.2
STANDARD_ERRORS = 3


def measure_shifts(
    space: Space, examples: Examples, splits: list[str], classes: list[str]
) -> dict[str, dict[str, Any]]:
    """For each split but "train".

    One linear model learns from the training rows alone, and one from all. Wrong labels cost both
    alike, so the gap between them on a split's rows is what that split alone can teach.
    """
    if len(splits) == 1:
        return {}
    rows = space.folds.order[:SAMPLE_ROWS]
    sample, inputs = examples.take(rows), space.points.inputs[rows]
    is_train = sample.splits == splits.index("train")
    points = Points(inputs, space.points.projection)
    alone, pooled = (
        _recognised(replace(space, points=points), replace(sample, is_evidence=learnt_from))
        for learnt_from in (is_train, np.ones(len(rows), bool))
    )

    def loss(members: np.ndarray, trained: np.ndarray) -> tuple[float, float]:
        """And its standard error. More rows help any model, so training rows must fare better."""
        gap = pooled[members].astype(int) - alone[members]
        in_training = alone[trained].mean() if trained.any() else 0
        return min(gap.mean(), in_training - alone[members].mean()), gap.std() / len(gap) ** 0.5

    result = {}
    for number, name in enumerate(splits):
        if name == "train" or not (members := sample.splits == number).any():
            continue
        lost, error = loss(members, is_train)
        by_class = {
            classes[k]: loss(members & (sample.labels == k), is_train & (sample.labels == k))[0]
            for k in np.flatnonzero(np.bincount(sample.labels[members]) >= 5)
        }
        is_large = bool(lost >= max(LARGE_FROM, STANDARD_ERRORS * error))
        hit = [k for k in by_class if is_large and by_class[k] >= CLASS_HIT_FROM]
        result[name] = {
            "accuracy_from_train": float(alone[members].mean()),
            "accuracy_from_all": float(pooled[members].mean()),
            "is_large": is_large,
            "classes": sorted(hit, key=lambda k: -by_class[k]),
        }
    return result


def _recognised(space: Space, examples: Examples) -> np.ndarray:
    space = replace(space, folds=Folds.find(space.points.inputs, examples))
    judge, rows = Discriminant(JudgeInputs(examples, space)), np.arange(len(examples))
    guesses = [
        judge.scores(rows[b], space.points[b]).argmax(axis=1) for b in blocks(len(rows), 1024)
    ]
    return np.concatenate(guesses) == examples.labels
