"""How the networks usually fare on each class, over all held-out images."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from ghost.dense.masks.regions import FEWEST_CELLS

# A class is found in an image if the share of its cells that are taken for it exceeds that of the
# other cells by this much. It is learnt if it is found in so many of its images, and such a share.
FOUND_FROM, FEWEST_FOUND, LEAST_SHARE_FOUND = 0.25, 3, 0.1
# A candidate's own image counts with these, so that a rare class starts out as a hard one.
PRIOR_SHARE_LOST, PRIOR_AS_LARGE = 0.3, 0.5


class Confusions:
    """From a table with the `cells` of each image's `row`, `label` and `predicted` class."""

    def __init__(self, table: pa.Table, classes: int) -> None:
        self.classes = classes
        self.rows, self.labels, self.predicted, self.cells = (
            table[name].to_numpy().astype(np.int64)
            for name in ("row", "label", "predicted", "cells")
        )
        shape = self.rows.max() + 1, classes
        self.drawn, self.seen = (
            sparse.coo_array((self.cells, (self.rows, column)), shape).tocsr()
            for column in (self.labels, self.predicted)
        )
        self.label_cells = self.drawn[self.rows, self.labels]
        self.is_counted = self.label_cells >= FEWEST_CELLS
        self.images = np.bincount(self.drawn.indices, self.drawn.data >= FEWEST_CELLS, classes)

    def learnt_classes(self) -> np.ndarray:
        """Return whether the networks find each class often enough to be believed about it."""
        other_cells = self.drawn.sum(axis=1)[self.rows] - self.label_cells
        wrongly_seen = self.seen[self.rows, self.labels] - self.cells
        gain = self.cells / self.label_cells - wrongly_seen / other_cells.clip(min=1)
        is_found = self.is_counted & (self.labels == self.predicted) & (gain >= FOUND_FROM)
        found = np.bincount(self.labels[is_found], minlength=self.classes)
        return found >= np.maximum(FEWEST_FOUND, LEAST_SHARE_FOUND * self.images)

    def commonness(self, candidates: pa.Table) -> np.ndarray:
        """Return how usual each one's confusion is in the other images of its class, from 0 to 1.

        That is the mean share of the class that is confused alike or, if it is less, the share of
        images in which half as many cells are. So small slips do not excuse a large region.
        """
        rows, labels, suggested, cells = (
            candidates[name].to_numpy().astype(np.int64)
            for name in ("row", "label", "suggested", "cells")
        )
        pairs = self.labels * self.classes + self.predicted
        wanted, least = labels * self.classes + suggested, cells // 2
        shape = self.drawn.shape[0], self.classes**2
        shares, counts = (
            sparse.coo_array((values, (self.rows, pairs)), shape).tocsr()
            for values in (self.is_counted * self.cells / self.label_cells, self.cells)
        )
        lost = shares.sum(axis=0)[wanted] - shares[rows, wanted] + PRIOR_SHARE_LOST
        ordered = np.sort(pairs << 32 | self.cells)  # by pair, and then by cells
        first, last = np.searchsorted(ordered, [wanted << 32 | least, (wanted + 1) << 32])
        as_large = last - first - (counts[rows, wanted] >= least) + PRIOR_AS_LARGE
        return np.minimum(lost, as_large) / self.images[labels].clip(min=1)
