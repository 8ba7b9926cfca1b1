"""Which images a head learns from, and which are held out together."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ghost.analysis.folds import merged

FOLDS = 4


def image_folds(copies: np.ndarray, related: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Return each image's fold. `copies` and `related` number the groups, with -1 for none.

    A related group of over half the images, such as one long clip, would leave its fold too little
    to learn from. It is cut into runs of its rows, and only the runs' ends see each other.
    """
    count = len(order)
    copies = merged(np.full(count, -1), copies)
    groups = merged(copies, related)
    if np.bincount(groups).max() > count / 2:
        rows = np.flatnonzero(groups == np.bincount(groups).argmax())
        runs = np.array_split(rows, min(FOLDS, len(rows)))
        for run in runs:
            groups[run] = run[0]
        groups = merged(groups, copies)
    sizes, folds, filled = np.bincount(groups, minlength=count), np.zeros(count, int), [0] * FOLDS
    for group in sorted(dict.fromkeys(groups[order].tolist()), key=lambda group: -sizes[group]):
        folds[group] = emptiest = filled.index(min(filled))
        filled[emptiest] += sizes[group]
    return folds[groups]


def teaching_sample(
    classes: Sequence[np.ndarray | None], order: np.ndarray, most: int
) -> np.ndarray:
    """Return up to `most` rising rows. Half are taken class by class, so that rare ones are learnt.

    `classes` has those of each image, or None for one that must not be learnt from.
    """
    seen: Counter[int] = Counter()
    rows, turns = [], []
    for row in order.tolist():
        if (held := classes[row]) is not None:
            numbers = np.unique(held).tolist()
            rows.append(row)
            turns.append(min((seen[number] for number in numbers), default=len(order)))
            seen.update(numbers)
    by_class = np.array(rows, int)[np.argsort(turns, kind="stable")[: most // 2]]
    return np.sort(np.array([*dict.fromkeys([*by_class.tolist(), *rows])][:most], int))
