"""What is known of each row, apart from how it looks."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Examples:
    labels: np.ndarray  # from 0 to classes - 1
    classes: int
    splits: np.ndarray  # numbered from 0
    is_evidence: np.ndarray  # whether the row's label speaks for the rows that look like it
    verified: np.ndarray  # whether a person has confirmed it

    @classmethod
    def plain(cls, labels: np.ndarray, classes: int) -> "Examples":
        """One split, all of it evidence and none of it verified."""
        rows = len(labels)
        return cls(labels, classes, np.zeros(rows, int), np.ones(rows, bool), np.zeros(rows, bool))

    def take(self, rows: np.ndarray) -> "Examples":
        columns = self.splits[rows], self.is_evidence[rows], self.verified[rows]
        return Examples(self.labels[rows], self.classes, *columns)

    def __len__(self) -> int:
        return len(self.labels)
