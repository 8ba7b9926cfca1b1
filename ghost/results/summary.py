"""The counts and estimates of summary.json."""

from typing import Any

import numpy as np

from ghost.analysis.estimates import estimates
from ghost.checks.flaws import FLAWS, flaw_matrix
from ghost.results.judged import Judged
from ghost.results.rows import split_names


def summarise(judged: Judged) -> dict[str, Any]:
    """The part of summary.json that follows from the verdicts."""
    splits = split_names(judged.store)
    store, verdicts, examples = judged.store, judged.verdicts, judged.examples
    flawed = flaw_matrix(judged.table["flaws"])
    return {
        "name": store.notes["name"],
        **estimates(verdicts, np.zeros(len(store), int), ["all"])["all"],
        "skipped": store.notes["skipped"],
        "splits": estimates(verdicts, examples.splits, splits),
        "classes": estimates(verdicts, examples.labels, store.classes),
        "shifts": judged.shifts,
        "flaws": dict(zip(FLAWS, flawed.sum(axis=0).tolist(), strict=True)),
        "images_with_flaws": int(flawed.any(axis=1).sum()),
    }
