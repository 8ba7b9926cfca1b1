"""From pairs of rows to groups."""

import numpy as np

from ghost.dataset.components import joined


def copy_groups(rows: int, pairs: np.ndarray) -> np.ndarray:
    """Number the groups from 0 in the order of their first rows; -1 for a row in no pair."""
    groups = joined(rows, pairs)
    has_others = np.bincount(groups) > 1
    return np.where(has_others, has_others.cumsum() - 1, -1)[groups]


def members(groups: np.ndarray, *keys: np.ndarray) -> list[np.ndarray]:
    """Return the rows of each group of two or more, sorted by the keys. -1 is no group."""
    order = np.lexsort((*keys[::-1], groups))
    order = order[((groups >= 0) & (np.bincount(groups + 1)[groups + 1] > 1))[order]]
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(order) else []


def joining_pairs(rows: int, pairs: np.ndarray, limits: np.ndarray | None = None) -> np.ndarray:
    """Take the [pairs, 2] in order, and return which of them join two groups.

    A pair is passed over if it would make a group of more rows than its own limit.
    """
    parents, sizes = list(range(rows)), [1] * rows
    is_joining = np.zeros(len(pairs), bool)

    def root(row: int) -> int:
        while parents[row] != row:
            parents[row] = parents[parents[row]]
            row = parents[row]
        return row

    for place, pair in enumerate(pairs.tolist()):
        a, b = map(root, pair)
        if a != b and (limits is None or sizes[a] + sizes[b] <= limits[place]):
            a, b = (a, b) if sizes[a] >= sizes[b] else (b, a)
            parents[b], sizes[a], is_joining[place] = a, sizes[a] + sizes[b], True
    return is_joining
