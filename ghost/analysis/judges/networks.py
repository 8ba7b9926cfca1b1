"""Networks trained from scratch on the other folds. On frozen features they add nothing."""

import numpy as np

from ghost.analysis.judges.base import Judge, JudgeInputs


class Networks(Judge):
    name = "networks"
    needs = "distances"

    def __init__(self, inputs: JudgeInputs) -> None:
        assert inputs.distances is not None
        self.distances = inputs.distances

    def scores(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        return 1 - self.distances[rows]

    def signals(self, scores: np.ndarray) -> list[np.ndarray]:
        return [scores]
