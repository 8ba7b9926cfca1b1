"""Dealing groups of images out to splits, so that each class is shared out as asked."""

import numpy as np
from scipy import sparse

MOST_PASSES = 8
MOST_TRIES, GROUPS_IN_ALL_TRIES = 16, 10_000


def deal(counts: sparse.csr_array, shares: np.ndarray, seed: int) -> np.ndarray:
    """Return a split for each group.

    Args:
        counts: [groups, classes + 1]. The last column counts images, and the others annotations.
        shares: What each split should get of every column. They sum to 1, and none is 0.
        seed: Decides between groups that would serve equally well.
    """
    totals = np.asarray(counts.sum(axis=0), float).clip(min=1)
    # Classes count alike whatever their size, and the images as much as all of them.
    weights = np.append(np.ones(len(totals) - 1), max(len(totals) - 1, 1))
    parts = sparse.csr_array(counts.multiply(np.sqrt(weights) / totals))
    sizes = np.asarray(parts.multiply(parts).sum(axis=1))
    random = np.random.default_rng(seed)
    tries = np.clip(GROUPS_IN_ALL_TRIES // len(sizes), 1, MOST_TRIES)
    # The small groups come last, to even out what the large ones leave.
    orders = (np.argsort(-sizes * random.lognormal(0, 0.5, len(sizes))) for _ in range(tries))
    return min((_dealt(parts, sizes, shares, order) for order in orders), key=lambda x: x[0])[1]


def _dealt(
    parts: sparse.csr_array, sizes: np.ndarray, shares: np.ndarray, order: np.ndarray
) -> tuple[float, np.ndarray]:
    """Give each group to the split that is least full of its classes, and return the misfit too.

    That is the Sainte-Laguë method, which favours no split for large groups or for small ones.
    Later passes move a group wherever that lessens the misfit.
    """
    held, splits = np.zeros((len(shares), parts.shape[1])), np.full(len(order), -1)
    starts = parts.indptr.tolist()
    for _ in range(MOST_PASSES):
        moves = 0
        for group in order.tolist():
            span, old = slice(starts[group], starts[group + 1]), splits[group]
            columns, values = parts.indices[span], parts.data[span]
            if old >= 0:
                held[old, columns] -= values
            costs = (2 * held[:, columns] @ values + sizes[group]) / shares
            new = old if old >= 0 and costs[old] <= costs.min() * (1 + 1e-9) else costs.argmin()
            held[new, columns] += values
            splits[group], moves = new, moves + (new != old)
        if moves <= len(order) // 1000:
            break
    return float((np.square(held).sum(axis=1) / shares).sum()), splits
