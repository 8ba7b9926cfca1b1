"""The labels of the nearest rows; nearer ones count more."""

import numpy as np

from ghost.analysis.judges.base import Judge, JudgeInputs


class Neighbours(Judge):
    name = "neighbours"

    def __init__(self, inputs: JudgeInputs) -> None:
        assert inputs.space is not None
        self.neighbours, self.examples = inputs.space.neighbours, inputs.examples

    def scores(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        neighbours, classes = self.neighbours[rows], self.examples.classes
        weights = (neighbours >= 0) / (np.arange(neighbours.shape[1]) + 5.0)
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-12)
        cells = np.arange(len(rows))[:, None] * classes + self.examples.labels[neighbours]
        votes = np.bincount(cells.ravel(), weights.ravel(), len(rows) * classes)
        return votes.reshape(-1, classes).astype(np.float32)
