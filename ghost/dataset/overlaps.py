"""Which boxes of an image overlap. Rectangles are [boxes, 4]: x, y, width and height."""

from collections.abc import Iterator

import numpy as np

from ghost.dataset.components import joined


def overlapping_pairs(
    images: np.ndarray, rectangles: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The [pairs, 2] boxes of one image that overlap, and their intersection over union."""
    order = np.argsort(images, kind="stable")
    low, high = rectangles[:, :2], rectangles[:, :2] + rectangles[:, 2:]
    areas = rectangles[:, 2:].prod(axis=1)
    for step in range(1, np.bincount(images).max(initial=0)):
        a, b = order[:-step], order[step:]
        a, b = (side[images[a] == images[b]] for side in (a, b))
        shared = (
            (np.minimum(high[a], high[b]) - np.maximum(low[a], low[b])).clip(min=0).prod(axis=1)
        )
        a, b, shared = a[shared > 0], b[shared > 0], shared[shared > 0]
        yield np.stack([a, b], axis=1), shared / (areas[a] + areas[b] - shared)


def overlap_groups(images: np.ndarray, rectangles: np.ndarray) -> np.ndarray:
    """For each box, the first that a chain of overlaps joins it to; -1 if it stands alone."""
    pairs = [np.empty((0, 2), int), *(own for own, _ in overlapping_pairs(images, rectangles))]
    groups = joined(len(images), np.concatenate(pairs))
    _, first, counts = np.unique(groups, return_index=True, return_counts=True)
    return np.where(counts > 1, first, -1)[groups]
