"""Logistic regression, with each row scored by a fit to the other folds."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from ghost.analysis.folds import FOLDS
from ghost.analysis.judges.base import Judge, JudgeInputs

PENALTY = 0.1  # times the labels' noise
INTERCEPT = 0.3  # the constant coordinate, beside points of length 1
ITERATIONS = 12
MOST_ROWS = 50_000
MOST_CELLS = 2_000_000  # rows x classes
MOST_CLASSES = 200


class Logistic(Judge):
    """It spends itself on the borders between classes, where people's errors lie."""

    name = "logistic"

    @classmethod
    def takes(cls, inputs: JudgeInputs) -> bool:
        return super().takes(inputs) and inputs.examples.classes <= MOST_CLASSES

    def __init__(self, inputs: JudgeInputs) -> None:
        assert inputs.space is not None
        folds, classes = inputs.space.folds, inputs.examples.classes
        rows = folds.reference_rows[: min(MOST_ROWS, MOST_CELLS // classes)]
        self.folds, labels = folds.of, inputs.examples.labels[rows]
        used, penalty = (
            self.folds[rows] != np.arange(FOLDS)[:, None],
            PENALTY * inputs.noise_to_signal(),
        )
        weights = fit(inputs.space.points[rows], labels[None], used, classes, penalty, ITERATIONS)
        self.weights = np.concatenate([weights, weights.mean(axis=0, keepdims=True)])  # fold -1

    def scores(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Log chances."""
        points, folds = with_intercept(points), self.folds[rows]
        logits = np.empty((len(rows), self.weights.shape[1]), np.float32)
        for fold in np.unique(folds):
            logits[folds == fold] = points[folds == fold] @ self.weights[fold].T
        return log_softmax(logits, axis=1)

    def votes(self, scores: np.ndarray) -> np.ndarray:
        return np.exp(scores)

    def signals(self, scores: np.ndarray) -> list[np.ndarray]:
        return [scores]


def with_intercept(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points, np.full(len(points), INTERCEPT, np.float32)])


def fit(
    points: np.ndarray,
    labels: np.ndarray,
    used: np.ndarray,
    classes: int,
    penalty: float,
    steps: int,
) -> np.ndarray:
    """[fits, classes, size + 1] for [fits, rows] labels and masks. The fits share each product."""
    points, fits = with_intercept(points), len(used)
    # In units of the loss's usual curvature, a dozen steps do the work of a hundred.
    variances, axes = np.linalg.eigh(points.T @ points)
    curvature = 0.3 / classes * variances.clip(min=0) + penalty
    axes, penalties = axes / np.sqrt(curvature), penalty / curvature
    points, rows = axes.T @ points.T, np.arange(len(points))
    is_fitted = used.astype(np.float32)
    at_label = np.arange(fits)[:, None], labels, rows

    def cost(position: np.ndarray) -> tuple[float, np.ndarray]:
        weights = position.astype(np.float32).reshape(fits * classes, -1)
        logits = (weights @ points).reshape(fits, classes, -1)
        logits -= logits.max(axis=1, keepdims=True)
        of_label = logits[at_label]
        odds = np.exp(logits.clip(min=-30, out=logits), out=logits)
        totals = odds.sum(axis=1)
        loss = ((np.log(totals) - of_label) * is_fitted).sum(dtype=np.float64)
        odds *= (is_fitted / totals)[:, None]
        odds[at_label] -= is_fitted
        slopes = odds.reshape(len(weights), -1) @ points.T + penalties * weights
        loss += (penalties * weights**2).sum(dtype=np.float64) / 2
        return float(loss), slopes.ravel().astype(np.float64)

    start, options = np.zeros(fits * classes * len(points)), {"maxiter": steps}
    best = minimize(cost, start, jac=True, method="L-BFGS-B", options=options).x
    return best.astype(np.float32).reshape(fits, classes, -1) @ axes.T
