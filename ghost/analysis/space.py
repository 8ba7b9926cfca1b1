"""Where the rows lie and which lie near each other."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ghost.analysis.examples import Examples
from ghost.analysis.folds import Folds
from ghost.analysis.neighbours import Projection, Vectors, nearest_outside, unit_rows
from ghost.analysis.strangers import isolation
from ghost.errors import GhostError
from ghost.files.matrix import blocks

FEATURE_COMPONENTS = 384
PIXEL_COMPONENTS = 64  # finer components of raw pixels are mostly noise
SEARCHED_COMPONENTS = 128
SAMPLE_ROWS = 20_000
MOST_KEPT_ROWS = 50_000
NEIGHBOURS = 40
CLOSEST = 10
LIFT = 8  # a constant coordinate is added, which weighs as much as this many average components


@dataclass(frozen=True)
class Points:
    """Unit vectors of principal components. Too many to keep are made when asked for."""

    inputs: Vectors
    projection: Projection

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        return self._kept[rows] if len(self) <= MOST_KEPT_ROWS else self._made(rows)

    @cached_property
    def _kept(self) -> np.ndarray:
        return np.concatenate([self._made(block) for block in blocks(len(self), 4096)])

    def _made(self, rows: slice | np.ndarray) -> np.ndarray:
        return self.like(self.inputs[rows])

    def like(self, inputs: np.ndarray) -> np.ndarray:
        projected = self.projection(inputs)
        # On a sphere of few dimensions, a point near the centre would pass for a clear case.
        height = np.sqrt(LIFT * np.square(self.projection.deviations).mean())
        return unit_rows(np.column_stack([projected, np.full(len(projected), height)]))


@dataclass(frozen=True)
class Space:
    folds: Folds
    points: Points
    neighbours: np.ndarray  # [rows, up to NEIGHBOURS] reference rows of other groups, nearest first
    isolation: np.ndarray  # how far one must go to meet several rows of any one class


def map_space(
    inputs: Vectors, examples: Examples, found: tuple[np.ndarray, np.ndarray] | None = None
) -> Space:
    """`inputs` are standardised features, or pixels. `found` spares the search for neighbours."""
    folds = Folds.find(inputs, examples)
    if len(np.unique(folds.first[examples.is_evidence])) < 2:
        raise GhostError("all rows have the same features, so nothing can be learnt")
    if folds.group_sizes.max() == len(folds.reference_rows):
        raise GhostError(
            "all rows are copies of each other or belong together, so none is left to judge by"
        )
    sample = inputs[folds.reference_rows[:SAMPLE_ROWS]]
    full = Projection.fit(sample, FEATURE_COMPONENTS if sample.ndim == 2 else PIXEL_COMPONENTS)
    if found:
        return Space(folds, Points(inputs, full), *found)
    # Half-way to whitened: no few components decide who is near, and noise is not blown up.
    deviations = full.deviations[:SEARCHED_COMPONENTS]
    axes = full.axes[:, :SEARCHED_COMPONENTS] * deviations**-0.5
    near = _neighbours(Points(inputs, Projection(full.mean, axes, deviations**0.5)), folds)
    sizes = np.bincount(examples.labels[folds.reference_rows], minlength=examples.classes)
    return Space(folds, Points(inputs, full), near, isolation(inputs, near, examples.labels, sizes))


def _neighbours(points: Points, folds: Folds) -> np.ndarray:
    """A large group could fill any list of neighbours, so its rows look in the other folds."""
    sizes, reference_rows = folds.group_sizes[folds.groups], folds.reference_rows
    is_large = sizes > NEIGHBOURS
    searches = [(np.flatnonzero(~is_large), reference_rows, int(sizes[~is_large].max(initial=1)))]
    searches += [
        (
            np.flatnonzero(is_large & (folds.of == fold)),
            reference_rows[folds.of[reference_rows] != fold],
            0,
        )
        for fold in np.unique(folds.of[is_large])
    ]
    count = min(NEIGHBOURS, *(len(among) - spare for _, among, spare in searches))
    near = np.empty((len(points), count), np.int32)
    for rows, among, spare in searches:
        if len(rows):
            near[rows] = nearest_outside(folds.groups, spare, points, among, count, rows)
    return near[folds.first]
