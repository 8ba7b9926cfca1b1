"""Which boxes of an image overlap. Rectangles are [boxes, 4]: x, y, width and height."""

from collections.abc import Iterator

import numpy as np

from ghost.dataset.components import joined


def overlapping_pairs(
    images: np.ndarray, rectangles: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the [pairs, 2] boxes of one image that overlap, and their intersection over union.

    No part holds more pairs than there are boxes, though all the parts together may hold far more.
    """
    order = np.lexsort((rectangles[:, 0], images))
    images, (left, top, width, height) = images[order], rectangles[order].T.copy()
    right, bottom, areas = left + width, top + height, width * height
    # From left to right: a box is done at the first other that starts beyond its right edge.
    a = np.arange(len(order))
    for step in range(1, len(order)):
        a = a[a + step < len(order)]
        a = a[(images[a] == images[a + step]) & (left[a + step] < right[a])]
        if not len(a):
            return
        b = a + step
        across = np.minimum(right[a], right[b]) - left[b]
        down = np.minimum(bottom[a], bottom[b]) - np.maximum(top[a], top[b])
        meets = (across > 0) & (down > 0)
        first, second, shared = a[meets], b[meets], (across * down)[meets]
        union = areas[first] + areas[second] - shared
        yield np.stack([order[first], order[second]], axis=1), shared / union


def overlap_groups(images: np.ndarray, rectangles: np.ndarray) -> np.ndarray:
    """Return for each box the first that a chain of overlaps joins it to; -1 if it stands alone."""
    groups = np.arange(len(images))
    for pairs, _ in overlapping_pairs(images, rectangles):
        links = groups[pairs]
        if (links[:, 0] != links[:, 1]).any():
            groups = joined(len(images), links)[groups]
    _, first, each, counts = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    return np.where(counts > 1, first, -1)[each]
