"""The judges of tags. Each scores all tags in one pass, and never sees the image's own."""

import numpy as np
from scipy import sparse

from ghost.analysis.judges.ridge import KernelRidge
from ghost.analysis.space import Space
from ghost.analysis.tags.matrix import filled, tag_rates
from ghost.files.matrix import blocks

LANDMARKS = 2048
RIDGE_PENALTY = 0.5
ROWS_AT_ONCE = 4096


def votes_of_features(space: Space, matrix: np.ndarray) -> dict[str, np.ndarray]:
    """Each judge's rough chance of every tag, [rows, tags], by the judge's name."""
    rates = tag_rates(matrix[space.folds.reference_rows])
    targets = _Targets(matrix, rates)
    ridge = KernelRidge(space, targets, LANDMARKS, RIDGE_PENALTY)
    votes = {n: np.empty(matrix.shape, np.float16) for n in ("ridge", "neighbours")}
    order = space.folds.by_group()
    for block in blocks(len(order), ROWS_AT_ONCE):
        rows = order[block]
        votes["ridge"][rows] = rates + ridge.scores(rows, space.points[rows])
        votes["neighbours"][rows] = rates + _neighbours_mean(space.neighbours[rows], targets)
    return votes


class _Targets:
    """By rows, how far each tag lies from its rate. An unknown one then pulls neither way."""

    def __init__(self, matrix: np.ndarray, rates: np.ndarray) -> None:
        self.matrix, self.rates = matrix, rates

    def __len__(self) -> int:
        return len(self.matrix)

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        return filled(self.matrix[rows], self.rates) - self.rates


def _neighbours_mean(neighbours: np.ndarray, targets: _Targets) -> np.ndarray:
    weights = (neighbours >= 0) / (np.arange(neighbours.shape[1], dtype=np.float32) + 5)
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-12)
    met, places = np.unique(neighbours, return_inverse=True)
    starts = np.arange(0, neighbours.size + 1, neighbours.shape[1])
    return sparse.csr_array((weights.ravel(), places.ravel(), starts)) @ targets[met]
