"""Linear discriminant analysis, with each image scored by a fit to the other folds."""

import numpy as np

from ghost.analysis.ridge import sum_by_class
from ghost.files.matrix import blocks

SHRINKAGE = 0.3


class HeldOutDiscriminant:
    """Votes and distances level off for every class that does not fit. These scores keep falling,
    and so tell an absurd label from a merely unlikely one."""

    def __init__(
        self, descriptors: np.ndarray, labels: np.ndarray, folds: np.ndarray, classes: int
    ) -> None:
        size, count = descriptors.shape[1], folds.max() + 2  # the last leaves nothing out
        counts = np.bincount(folds * classes + labels, minlength=count * classes).reshape(count, -1)
        sums, squares = np.zeros((count, classes, size)), np.zeros((count, size, size))
        for block in blocks(len(labels), 16_384):
            for fold in range(count - 1):
                own = folds[block] == fold
                points = descriptors[block][own].astype(np.float32)
                sums[fold] += sum_by_class(points, labels[block][own], classes)
                squares[fold] += points.T @ points

        counts, sums, squares = (part.sum(axis=0) - part for part in (counts, sums, squares))
        means = sums / counts.clip(min=1)[..., None]
        scatter = squares - sums.transpose(0, 2, 1) @ means
        covariance = scatter / counts.sum(axis=1).clip(min=1)[:, None, None]
        weights = np.linalg.solve(covariance + SHRINKAGE / size * np.eye(size), means.mT)
        self.weights = weights.astype(np.float32)
        self.biases = (-0.5 * (means.mT * weights).sum(axis=1)).astype(np.float32)

    def scores(self, points: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """Log odds against the best class, [rows, classes]. Fold -1 is for untrained images."""
        result = np.empty((len(points), self.biases.shape[1]), np.float32)
        for fold in np.unique(folds):
            own = folds == fold
            result[own] = points[own].astype(np.float32) @ self.weights[fold] + self.biases[fold]
        return result - result.max(axis=1, keepdims=True)
