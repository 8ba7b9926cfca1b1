"""Copies of one picture under different labels, of which one at least must be wrong."""

from dataclasses import dataclass

import numpy as np

from ghost.analysis.beliefs import TINY
from ghost.analysis.examples import Examples

PLAINLY_FITS = 0.9


@dataclass(frozen=True)
class Conflicts:
    rows: np.ndarray  # all that are in a conflict
    groups: np.ndarray  # for each of those, a number from 0 that its copies share
    labels: np.ndarray
    p_wrong: np.ndarray  # if one of the group's labels is right, the chance that it is another

    @classmethod
    def find(cls, examples: Examples, label_fits: np.ndarray) -> "Conflicts":
        """`label_fits` is the chance of each row's label, from the image alone."""
        copies = np.full(len(examples), -1) if examples.copies is None else examples.copies
        rows = np.flatnonzero(copies >= 0)
        fits = np.where(examples.verified, 1, label_fits)[rows].astype(np.float64) + TINY
        groups = np.unique(copies[rows], return_inverse=True)[1]
        labels = examples.labels[rows]
        sides, side_of = np.unique(groups * examples.classes + labels, return_inverse=True)
        side_fits = np.bincount(side_of, fits) / np.bincount(side_of)
        group_of = sides // examples.classes
        # Where every label is plain to see, the edit has changed the class, as recolouring can.
        is_open = np.bincount(group_of, side_fits < PLAINLY_FITS) > 0
        found = (is_open & (np.bincount(group_of) > 1))[groups]
        shares = side_fits / np.bincount(group_of, side_fits)[group_of]
        return cls(rows[found], groups[found], labels[found], 1 - shares[side_of][found])

    def unexplained(self, is_wrong: np.ndarray) -> np.ndarray:
        """A mask of the rows in those conflicts that remain once the wrong labels are left out."""
        stands, result = ~is_wrong[self.rows], np.zeros(len(is_wrong), bool)
        groups = np.unique(np.stack([self.groups, self.labels])[:, stands], axis=1)[0]
        result[self.rows] = np.isin(self.groups, np.flatnonzero(np.bincount(groups) > 1))
        return result

    def fewest_wrong(self, among: np.ndarray) -> int:
        """How many of the rows in this mask are wrong, if each group's commonest label is right."""
        counted = among[self.rows]
        if not counted.any():
            return 0
        sides = np.stack([self.groups[counted], self.labels[counted]])
        sides, counts = np.unique(sides, axis=1, return_counts=True)
        commonest = np.zeros(sides[0].max() + 1, int)
        np.maximum.at(commonest, sides[0], counts)
        return int(counted.sum() - commonest.sum())
