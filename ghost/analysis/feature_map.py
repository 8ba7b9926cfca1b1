"""Lays features out on a plane, so that neighbours stay close. It is for looking, not for judging.

The forces are UMAP's (McInnes et al., 2018) with a = b = 1, on a plain graph of neighbours.
"""

import numpy as np
from threadpoolctl import threadpool_limits

from ghost.files.cache import ResultCache
from ghost.files.keys import key_of
from ghost.files.matrix import blocks

MOST_POINTS = 6000
DIMENSIONS = 48
NEIGHBOURS = 8
REPELLERS = 16
STEPS = 150


def rows_to_map(count: int, suspects: np.ndarray) -> np.ndarray:
    """All rows if they are few. Else the first suspects, and a random sample of the others."""
    order = np.concatenate(
        [suspects[: MOST_POINTS // 6], np.random.default_rng(0).permutation(count)]
    )
    return np.sort(order[np.sort(np.unique(order, return_index=True)[1])][:MOST_POINTS])


def lay_out(features: np.ndarray) -> np.ndarray:
    """[rows, 2] from [rows, D]. The same features give the same map."""
    key = key_of(np.ascontiguousarray(features), features.shape, features.dtype.str)
    whole_map = np.dtype([("points", np.float32, (len(features), 2))])
    keys = np.array([int(key, 16)], np.uint64)

    def compute(_: np.ndarray) -> np.ndarray:
        return np.array([(_laid_out(features),)], whole_map)

    return ResultCache("feature map").records(keys, whole_map, compute)["points"][0]


def _laid_out(features: np.ndarray) -> np.ndarray:
    random = np.random.default_rng(0)
    with threadpool_limits(1):
        reduced = _principal_components(features, random)
        neighbours = _neighbours(reduced)
    rows = np.arange(len(reduced))
    points = (reduced[:, 0] + 1j * reduced[:, min(1, reduced.shape[1] - 1)]).astype(np.complex64)
    points *= 4 / max(points.std(), 1e-9)
    points += 0.01 * np.exp(2j * np.pi * random.random(len(rows))).astype(np.complex64)
    for rate in np.linspace(0.5, 0, STEPS, endpoint=False).tolist():
        gaps = points[neighbours] - points[:, None]
        pulls = gaps / (1 + np.abs(gaps) ** 2)
        moves = pulls.sum(axis=1)
        np.subtract.at(moves, neighbours.ravel(), pulls.ravel())
        gaps = points[:, None] - points[random.integers(len(rows), size=(len(rows), REPELLERS))]
        squares = np.abs(gaps) ** 2
        moves += 2 * (gaps / ((0.05 + squares) * (1 + squares))).sum(axis=1)
        points += rate * moves / np.maximum(1, np.abs(moves) / 4)
    return np.stack([points.real, points.imag], axis=1)


def _principal_components(features: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """By a randomised range finder, since the features may have thousands of columns."""
    centred = features.reshape(len(features), -1).astype(np.float32)
    centred -= centred.mean(axis=0)
    centred /= max(np.abs(centred).max(), 1e-30)
    sketch = centred.T @ random.standard_normal((len(centred), DIMENSIONS), np.float32)
    projected = centred @ np.linalg.qr(centred.T @ (centred @ sketch))[0]
    left, values, _ = np.linalg.svd(projected, full_matrices=False)
    return left * values


def _neighbours(points: np.ndarray) -> np.ndarray:
    count, lengths = min(NEIGHBOURS + 1, len(points)), (points**2).sum(axis=1)
    return np.concatenate(
        [
            np.argpartition(lengths - 2 * points[block] @ points.T, count - 1, axis=1)[:, :count]
            for block in blocks(len(points), 512)
        ]
    )
