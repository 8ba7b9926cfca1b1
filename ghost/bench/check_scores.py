"""Scoring what was found in a faulty set."""

from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score

from ghost.bench.faults import EDITS
from ghost.bench.faulty_set import STRANGER, UNTOUCHED, FaultySet

Row = dict[str, Any]


def copy_scores(planted: FaultySet, groups: np.ndarray) -> Row:
    """Every pair within a group counts. `groups` has -1 for no copy.

    Blanks are left out, since some are the same by chance.
    """
    groups = np.where(planted.kinds == "blank", -1, groups)
    is_copy = planted.originals != np.arange(len(groups))
    found = is_copy & (groups >= 0) & (groups == groups[planted.originals])
    sizes = np.bincount(groups[groups >= 0])
    pairs = int((sizes * (sizes - 1) // 2).sum())
    return {
        "recall": float(found.sum() / is_copy.sum()),
        "precision": float(found.sum() / max(pairs, 1)),
        **{edit.__name__: float(found[planted.kinds == edit.__name__].mean()) for edit in EDITS},
    }


def f1_of(scores: Row) -> float:
    return (
        2 * scores["recall"] * scores["precision"] / (scores["recall"] + scores["precision"] or 1)
    )


def flaw_scores(planted: FaultySet, flagged: dict[str, np.ndarray]) -> Row:
    """`flagged` has the rows that were given each flaw, the planted kinds and any other."""
    return {
        **{
            k: float(rows[planted.kinds == k].mean())
            for k, rows in flagged.items()
            if k in planted.kinds
        },
        "untouched_flagged": float(
            np.any([*flagged.values()], axis=0)[planted.kinds == UNTOUCHED].mean()
        ),
    }


def stranger_scores(planted: FaultySet, ranking: np.ndarray) -> Row:
    """Among the untouched pictures: an edited one may fairly look strange."""
    rows = np.isin(planted.kinds, (UNTOUCHED, STRANGER))
    return {
        "stranger_ap": float(
            average_precision_score(planted.kinds[rows] == STRANGER, ranking[rows])
        )
    }
