"""The held-out probabilities of the user's own model."""

import numpy as np

from ghost.analysis.judges.base import Judge, JudgeInputs

SMALLEST = 1e-6


class Probabilities(Judge):
    name = "probabilities"
    needs = "probabilities"

    def __init__(self, inputs: JudgeInputs) -> None:
        assert inputs.probabilities is not None
        self.probabilities = inputs.probabilities

    def scores(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        return self.probabilities[rows].astype(np.float32)

    def signals(self, scores: np.ndarray) -> list[np.ndarray]:
        return [*super().signals(scores), np.log(scores + SMALLEST)]
