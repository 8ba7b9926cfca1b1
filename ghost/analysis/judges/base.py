"""What a judge is, and what it is given."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse

from ghost.analysis.examples import Examples
from ghost.analysis.neighbours import Vectors
from ghost.analysis.space import CLOSEST, Space

VOTE_FLOOR = 0.03


@dataclass(frozen=True)
class JudgeInputs:
    """Everything that a judge may look at."""

    examples: Examples
    space: Space | None = None
    probabilities: Vectors | None = None  # [rows, classes], from the user's own held-out model
    distances: Vectors | None = None  # [rows, classes], from held-out Hit-or-Miss networks
    name_chances: Vectors | None = None  # [rows, classes], from a vision-language model, or NaN

    def noise_to_signal(self) -> float:
        """The odds that close rows differ in label, beyond chance. It sets the penalties."""
        assert self.space is not None
        labels, rows = self.examples.labels, self.space.folds.reference_rows
        same = (labels[self.space.neighbours[rows, :CLOSEST]] == labels[rows, None]).mean()
        by_chance = np.square(np.bincount(labels[rows]) / len(rows)).sum()
        return float(np.clip((1 - same) / max(same - by_chance, 1e-6), 0.25, 4))


class Judge(ABC):
    """Scores every class for a row, without having seen that row's label."""

    name: ClassVar[str]
    needs: ClassVar[str] = "space"  # the field of `JudgeInputs` without which it has nothing to say

    @classmethod
    def takes(cls, inputs: JudgeInputs) -> bool:
        return getattr(inputs, cls.needs) is not None

    @abstractmethod
    def __init__(self, inputs: JudgeInputs) -> None: ...

    @abstractmethod
    def scores(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        """[rows, classes]; greater speaks for the class. `points` are the rows in the space."""

    def votes(self, scores: np.ndarray) -> np.ndarray | None:
        """The scores as rough chances, if they can be read so. Their sum draws up the shortlist."""
        return scores

    def signals(self, scores: np.ndarray) -> list[np.ndarray]:
        """The forms of the shortlisted scores that the label model may weigh."""
        return [scores, np.log(scores.clip(min=0) + VOTE_FLOOR)]


def sum_by_class(points: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    members = (np.ones(len(points), np.float32), (labels, np.arange(len(points))))
    return sparse.csr_array(members, shape=(classes, len(points))) @ points
