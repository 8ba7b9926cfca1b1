"""A vision-language model's answers to the classes' names: evidence that no annotator touched."""

import numpy as np

from ghost.analysis.judges.base import Judge, JudgeInputs
from ghost.analysis.judges.neighbours import Neighbours

SMALLEST = 1e-4


class Names(Judge):
    """The neighbours answer in its place for the rows that it was not asked about."""

    name = "names"
    needs = "name_chances"

    def __init__(self, inputs: JudgeInputs) -> None:
        assert inputs.name_chances is not None
        self.chances, self.neighbours = inputs.name_chances, Neighbours(inputs)

    def scores(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        chances = self.chances[rows]
        return np.where(np.isnan(chances), self.neighbours.scores(rows, points), chances)

    def signals(self, scores: np.ndarray) -> list[np.ndarray]:
        return [*super().signals(scores), np.log(scores + SMALLEST)]
