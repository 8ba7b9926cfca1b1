"""The exact nearest neighbours within one set of points, with each pair measured only once.

A sample gives each point a bar that some three times as many others pass as are wanted. Only the
pairs that pass are kept and sorted, so the search costs little more than half a matrix product.
"""

import numpy as np

from ghost.files.matrix import blocks

FEWEST_POINTS_PER_NEIGHBOUR = 100
MOST_NEIGHBOURS = 96
SAMPLE_RANK, SPARE = 8, 3  # the bar is the sample's eighth nearest; 1 point in 200 gets too few
TILE = 512, 1024  # a product of this shape stays in the processor's cache
_PLACE_BITS = 16


def pays_to_pair(points: int, asking: int, count: int) -> bool:
    """Whether it is the faster way, if `asking` of the points want `count` neighbours each."""
    is_large = FEWEST_POINTS_PER_NEIGHBOUR * max(count, SAMPLE_RANK) <= points < 2**_PLACE_BITS
    return bool(is_large and count <= MOST_NEIGHBOURS and asking > 0.8 * points)


def nearest_by_pairs(points: np.ndarray, count: int) -> np.ndarray:
    """Find each point's nearest, itself included.

    Args:
        points: [points, size], in random order.
        count: How many neighbours each one gets.

    Returns:
        [points, count] places, the nearest first. A row is all -1 if too few passed its bar.
    """
    points = points.astype(np.float32, copy=False)
    # With two more coordinates, the product of a left and a right point is their squared distance.
    lengths, ones = np.square(points).sum(axis=1), np.ones(len(points), np.float32)
    left, right = (
        np.column_stack(parts) for parts in ([-2 * points, lengths, ones], [points, ones, lengths])
    )
    sample = right[: len(points) * SAMPLE_RANK // (SPARE * max(count, SAMPLE_RANK))]
    bars = np.empty(len(points), np.float32)
    for block in blocks(len(points), TILE[0]):
        bars[block] = np.partition(left[block] @ sample.T, SAMPLE_RANK, axis=1)[:, SAMPLE_RANK]

    keys = np.sort(_passing_pairs(left, right, bars))
    starts = np.searchsorted(keys, np.arange(len(points), dtype=np.uint64) << 32 + _PLACE_BITS)
    has_enough = np.diff(starts, append=len(keys)) >= count
    found = np.full((len(points), count), -1, np.int32)
    found[has_enough] = keys[starts[has_enough, None] + np.arange(count)] & 2**_PLACE_BITS - 1
    return found


def _passing_pairs(left: np.ndarray, right: np.ndarray, bars: np.ndarray) -> np.ndarray:
    """The key of each point with each other that lies within its bar."""
    # With the widest bars first, a pair that passes its later point's bar passes the earlier one's.
    order = np.argsort(-bars, kind="stable")
    left, right, bars, keys = left[order], right[order], bars[order], []
    for rows in blocks(len(order), TILE[0]):
        for start in range(rows.start, len(order), TILE[1]):
            distances = left[rows] @ right[start : start + TILE[1]].T
            passed = np.flatnonzero(distances < bars[rows, None])
            a, b = np.divmod(passed, distances.shape[1])
            a, b, values = a + rows.start, b + start, distances.ravel()[passed]
            back = (b >= rows.stop) & (values < bars[b])  # within `rows`, both ways are measured
            a, b = order[a], order[b]
            keys += [_keys(a, values, b), _keys(b[back], values[back], a[back])]
    return np.concatenate(keys)


def _keys(points: np.ndarray, distances: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Numbers that sort by point and then by distance, since positive floats sort as their bits."""
    bits = np.abs(distances).view(np.uint32).astype(np.uint64)
    return (points.astype(np.uint64) << 32 | bits) << _PLACE_BITS | others.astype(np.uint64)
