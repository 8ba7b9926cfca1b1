"""Near-identical images."""

from collections.abc import Callable

import numpy as np

from ghost.files.matrix import blocks

COPY_FROM = 0.99
ALIKE_FROM = 0.98
# Thin strokes differ far more than filled shapes that look as alike, so the few closest pairs with
# different labels are listed down to a lower bar.
CLOSEST, CLOSE_FROM = 20, 0.9


def are_twins(similarity: np.ndarray, labels_differ: np.ndarray) -> np.ndarray:
    """With one label, only a copy matters: it leaks between splits."""
    closest = np.sort(similarity[labels_differ])[-CLOSEST:]
    bar = max(closest.min(initial=ALIKE_FROM), CLOSE_FROM)
    return similarity >= np.where(labels_differ, bar, COPY_FROM)


def distinct_pairs(neighbours: np.ndarray) -> np.ndarray:
    """[pairs, 2] rows, the lower first, from each row's neighbours."""
    rows, columns = np.nonzero(neighbours >= 0)
    others = neighbours[rows, columns]
    codes = np.unique(np.minimum(rows, others) * len(neighbours) + np.maximum(rows, others))
    return np.stack(np.divmod(codes, len(neighbours)), axis=1)


def similarities(pictures: Callable[[np.ndarray], np.ndarray], pairs: np.ndarray) -> np.ndarray:
    """1 minus the squared difference over the images' variance: 1 for copies, 0 if unrelated."""
    result = np.empty(len(pairs))
    for block in blocks(len(pairs), max(1, 2**22 // pictures(np.arange(1)).size)):
        a, b = (pictures(rows).astype(np.float32) for rows in pairs[block].T)
        variation = (a.var(axis=(1, 2)) + b.var(axis=(1, 2))).mean(axis=1)
        result[block] = 1 - np.square(a - b).mean(axis=(1, 2, 3)) / np.maximum(variation, 1e-6)
    return result.clip(min=0)
