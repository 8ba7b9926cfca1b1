"""Linear discriminant analysis, with each row scored by a fit to the other folds."""

import numpy as np

from ghost.analysis.folds import FOLDS
from ghost.analysis.judges.base import Judge, JudgeInputs, sum_by_class
from ghost.files.matrix import blocks

SHRINKAGE = 0.3


class Discriminant(Judge):
    """Votes level off for every class that does not fit. These scores keep falling, and so tell
    an absurd label from a merely unlikely one."""

    name = "linear"

    def __init__(self, inputs: JudgeInputs) -> None:
        assert inputs.space is not None
        space, labels, classes = inputs.space, inputs.examples.labels, inputs.examples.classes
        self.folds, size = space.folds.of, space.points[:1].shape[1]
        fits = FOLDS + 1  # the last leaves nothing out, for the rows of fold -1
        counts, sums = np.zeros((fits, classes)), np.zeros((fits, classes, size))
        squares = np.zeros((fits, size, size))
        for fold in range(FOLDS):
            members = space.folds.reference_rows[self.folds[space.folds.reference_rows] == fold]
            counts[fold] = np.bincount(labels[members], minlength=classes)
            for block in blocks(len(members), 4096):
                points = space.points[members[block]]
                sums[fold] += sum_by_class(points, labels[members[block]], classes)
                squares[fold] += points.T @ points

        counts, sums, squares = (part.sum(axis=0) - part for part in (counts, sums, squares))
        means = sums / counts.clip(min=1)[..., None]
        covariance = (squares - sums.mT @ means) / counts.sum(axis=1).clip(min=1)[:, None, None]
        weights = np.linalg.solve(covariance + SHRINKAGE / size * np.eye(size), means.mT)
        self.weights = weights.astype(np.float32)
        self.biases = (-0.5 * (means.mT * weights).sum(axis=1)).astype(np.float32)

    def scores(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Log odds against the best class."""
        result, folds = np.empty((len(rows), self.biases.shape[1]), np.float32), self.folds[rows]
        for fold in np.unique(folds):
            result[folds == fold] = points[folds == fold] @ self.weights[fold] + self.biases[fold]
        return result - result.max(axis=1, keepdims=True)

    def votes(self, scores: np.ndarray) -> None:
        return None

    def signals(self, scores: np.ndarray) -> list[np.ndarray]:
        return [scores.clip(min=-1000)]
