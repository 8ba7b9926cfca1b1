"""Where the rows lie and which lie near each other. No label has a say in it."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

import numpy as np

from ghost.analysis.examples import Examples
from ghost.analysis.neighbours import Projection, Vectors, nearest, unit_rows
from ghost.errors import GhostError
from ghost.files.matrix import blocks

FOLDS = 5
FEATURE_COMPONENTS = 384
PIXEL_COMPONENTS = 64  # finer components of raw pixels are mostly noise
SEARCHED_COMPONENTS = 128
SAMPLE_ROWS = 20_000
MOST_KEPT_ROWS = 50_000
NEIGHBOURS = 40
CLOSEST = 10


@dataclass(frozen=True)
class Copies:
    """Copies of one input count as one row, or they would vouch for each other's labels."""

    order: np.ndarray  # all rows, in a shuffle that the order they came in cannot change
    first: np.ndarray  # for each row, the copy that stands for it
    witnesses: np.ndarray  # the rows that are evidence and stand for themselves, in `order`
    folds: np.ndarray  # for each row; -1 if no copy of it is evidence

    @classmethod
    def find(cls, inputs: Vectors, examples: Examples) -> "Copies":
        digests = np.empty(len(inputs), "<u8")
        for block in blocks(len(inputs), 4096):
            rows = np.ascontiguousarray(inputs[block])
            hashes = b"".join(blake2b(row, digest_size=8).digest() for row in rows)
            digests[block] = np.frombuffer(hashes, "<u8")
        order = np.lexsort((examples.labels, ~examples.verified, ~examples.is_evidence, digests))
        first = order[np.searchsorted(digests[order], digests)]
        witnesses = order[(first[order] == order) & examples.is_evidence[order]]
        folds = np.full(len(inputs), -1)
        # Dealt out class by class, so that each is spread evenly, whatever the classes are called.
        _, met, of = np.unique(examples.labels[witnesses], return_index=True, return_inverse=True)
        folds[witnesses] = np.argsort(np.argsort(met[of], kind="stable")) % FOLDS
        return cls(order, first, witnesses, folds[first])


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
        return unit_rows(self.projection(self.inputs[rows]))


@dataclass(frozen=True)
class Space:
    copies: Copies
    points: Points
    neighbours: np.ndarray  # [rows, up to NEIGHBOURS] witnesses, nearest first
    isolation: np.ndarray  # the mean distance to the closest of them


def map_space(
    inputs: Vectors, examples: Examples, found: tuple[np.ndarray, np.ndarray] | None = None
) -> Space:
    """`inputs` are standardised features, or pixels. `found` spares the search for neighbours."""
    copies = Copies.find(inputs, examples)
    if len(copies.witnesses) < 2:
        raise GhostError("all rows have the same features, so nothing can be learnt")
    sample = inputs[copies.witnesses[:SAMPLE_ROWS]]
    full = Projection.fit(sample, FEATURE_COMPONENTS if sample.ndim == 2 else PIXEL_COMPONENTS)
    if found:
        return Space(copies, Points(inputs, full), *found)
    # Half-way to whitened: no few components decide who is near, and noise is not blown up.
    deviations = full.deviations[:SEARCHED_COMPONENTS]
    axes = full.axes[:, :SEARCHED_COMPONENTS] * deviations**-0.5
    searched = Points(inputs, Projection(full.mean, axes, deviations**0.5))
    count = min(NEIGHBOURS, len(copies.witnesses) - 1)
    near = nearest(searched, copies.witnesses, count)[copies.first]
    return Space(copies, Points(inputs, full), near, _isolation(inputs, near[:, :CLOSEST]))


def _isolation(inputs: Vectors, neighbours: np.ndarray) -> np.ndarray:
    """Measured in the whole input, where a projection hides nothing."""
    result = np.empty(len(inputs), np.float32)
    for block in blocks(len(inputs), 256):
        own = inputs[block].astype(np.float32).reshape(block.stop - block.start, 1, -1)
        others = inputs[neighbours[block].ravel()].astype(np.float32)
        gaps = others.reshape(len(own), -1, own.shape[2]) - own
        result[block] = np.sqrt(np.einsum("ijk,ijk->ij", gaps, gaps)).mean(axis=1)
    return result
