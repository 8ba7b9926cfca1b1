"""What an image's other tags say of each tag: sea goes with beach, and seldom with desert."""

import numpy as np

from ghost.analysis.folds import FOLDS
from ghost.analysis.tags.matrix import UNKNOWN, tag_rates
from ghost.files.matrix import blocks

PENALTY = 5.0  # in images
MOST_TAGS = 1000  # the commonest are used, since the work grows with the cube of their number


def corrections(
    matrix: np.ndarray, votes: np.ndarray, folds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What the image's other tags add to each chance in `votes`, and each tag's variance.

    One inverse gives every tag's regression on all the other columns. A row gets the fit to the
    other folds, and one in the fold -1 is never fitted to.
    """
    rates, result = tag_rates(matrix), np.zeros(votes.shape, np.float16)
    variances = np.ones(len(rates), np.float32)
    tags = np.sort(np.argsort(-rates, kind="stable")[:MOST_TAGS])
    count, rates = len(tags), rates[tags]

    def columns(rows: np.ndarray) -> np.ndarray:
        voted = votes[rows][:, tags].astype(np.float32)
        known = np.where(matrix[rows][:, tags] == UNKNOWN, voted, matrix[rows][:, tags])
        return np.hstack([known - voted, voted - rates])

    def parts(fold: int) -> list[np.ndarray]:
        rows = np.flatnonzero(folds == fold)
        return [rows[block] for block in blocks(len(rows), 4096)]

    grams = np.zeros((FOLDS + 1, 2 * count, 2 * count))
    for fold in range(FOLDS):
        for values in map(columns, parts(fold)):
            grams[fold] += values.T @ values
    for fold in range(-1, FOLDS):
        inverse = np.linalg.inv(grams.sum(axis=0) - grams[fold] + PENALTY * np.eye(2 * count))
        weights = (-inverse[:, :count] / inverse.diagonal()[:count]).astype(np.float32)
        weights[np.diag_indices(count)] = 0
        for rows in parts(fold):
            result[np.ix_(rows, tags)] = columns(rows) @ weights
    variances[tags] = (grams.sum(axis=0).diagonal()[:count] + PENALTY) / max((folds >= 0).sum(), 1)
    return result, variances
