"""How the networks usually fare on each class, over all held-out images."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from ghost.dense.masks.regions import FEWEST_CELLS

# A class is found in an image if the share of its cells that are taken for it exceeds that of the
# other cells by this much. It is learnt if it is found in so many of its images, and such a share.
FOUND_FROM, FEWEST_FOUND, LEAST_SHARE_FOUND = 0.25, 3, 0.1
# Each is counted as one more image or region, so that a rare class starts out as a hard one.
PRIOR_SHARE_LOST, PRIOR_SURPRISE = 0.3, 1.5
LOG_SIZES = np.arange(1.5, 13, 0.5)  # of regions, in cells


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

    def shares_lost(self, candidates: pa.Table) -> np.ndarray:
        """Return how much of each one's class is taken for the suggested one in other images."""
        rows, labels, suggested = (
            candidates[name].to_numpy().astype(np.int64) for name in ("row", "label", "suggested")
        )
        shares = self.is_counted * self.cells / self.label_cells
        pairs, wanted = (
            self.labels * self.classes + self.predicted,
            labels * self.classes + suggested,
        )
        shape = self.drawn.shape[0], self.classes**2
        by_image = sparse.coo_array((shares, (self.rows, pairs)), shape).tocsr()
        elsewhere = by_image.sum(axis=0)[wanted] - by_image[rows, wanted]
        return (elsewhere + PRIOR_SHARE_LOST) / self.images[labels].clip(min=1)


def usual_surprises(candidates: pa.Table, regions: pa.Table, classes: int) -> np.ndarray:
    """Return the mean surprise of other regions of each whole candidate's class and of its size.

    A small or thin region is often lost in what surrounds it, though its class is right.
    """
    totals = np.zeros((2, classes, len(LOG_SIZES)))
    places = regions["label"].to_numpy(), _size_bins(regions)
    np.add.at(totals[0], places, regions["surprise"].to_numpy())
    np.add.at(totals[1], places, 1)
    smoothed = totals @ np.exp(-0.5 * np.subtract.outer(LOG_SIZES, LOG_SIZES) ** 2)
    sums, counts = smoothed[:, candidates["label"].to_numpy(), _size_bins(candidates)]
    others = (sums - candidates["surprise"].to_numpy()).clip(min=0)
    return (others + PRIOR_SURPRISE) / counts.clip(min=1)


def _size_bins(table: pa.Table) -> np.ndarray:
    return np.searchsorted(LOG_SIZES[:-1], np.log(table["cells"].to_numpy()))
