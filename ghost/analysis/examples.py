"""What is known of each row, apart from how it looks."""

from dataclasses import dataclass

import numpy as np

# The outcome of a review is one of these, or the class that a person gave the row.
UNDECIDED, DROPPED = -1, -2


@dataclass(frozen=True)
class Examples:
    labels: np.ndarray  # from 0 to classes - 1
    classes: int
    splits: np.ndarray  # numbered from 0
    is_evidence: np.ndarray  # whether the row's label speaks for the rows that look like it
    verified: np.ndarray  # whether a person has confirmed it
    copies: np.ndarray | None = None  # a number that copies of one picture share, or -1
    together: np.ndarray | None = None  # the same for a patient, a video or a site
    truths: np.ndarray | None = None  # the outcome of a review, whatever the label

    @classmethod
    def plain(cls, labels: np.ndarray, classes: int) -> "Examples":
        """One split, all of it evidence and none of it verified."""
        rows = len(labels)
        return cls(labels, classes, np.zeros(rows, int), np.ones(rows, bool), np.zeros(rows, bool))

    def take(self, rows: np.ndarray) -> "Examples":
        columns = self.splits[rows], self.is_evidence[rows], self.verified[rows]
        optional = (
            None if g is None else g[rows] for g in (self.copies, self.together, self.truths)
        )
        return Examples(self.labels[rows], self.classes, *columns, *optional)

    def repeats(self) -> np.ndarray:
        """Whether each row is a copy of an earlier one, under the same label."""
        if self.copies is None:
            return np.zeros(len(self), bool)
        result = self.copies >= 0
        result[np.unique(self.copies * self.classes + self.labels, return_index=True)[1]] = False
        return result

    def __len__(self) -> int:
        return len(self.labels)
