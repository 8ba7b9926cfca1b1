"""Where the pictures of a set lie, and how close two are beside their other neighbours."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from ghost.analysis.neighbours import Projection, nearest, unit_rows
from ghost.files.matrix import blocks

SAMPLE_ROWS, BLOCK = 20_000, 1000
NEIGHBOURS = 8
FEW_PICTURES = 40  # then every pair is a candidate

Reader = Callable[[np.ndarray], np.ndarray]  # the vectors of some rows


@dataclass(frozen=True)
class Space:
    points: np.ndarray  # unit vectors of principal components, half-way to whitened
    reach: np.ndarray  # the distance of each one's eighth neighbour, as `search` last found it

    @classmethod
    def of(cls, read: Reader, rows: np.ndarray, size: int, rescale: bool = False) -> "Space":
        """Place these rows. With `rescale`, the scale that each feature came in does not matter."""
        parts = (read(rows[block]) for block in blocks(len(rows), BLOCK))
        first = list(islice(parts, SAMPLE_ROWS // BLOCK))
        sample = np.concatenate(first, dtype=np.float32)
        scale = sample.std(axis=0) + 1e-6 if rescale else np.float32(1)
        sample /= scale
        project = Projection.fit(sample, size)
        points = np.empty((len(rows), len(project.deviations)), np.float32)
        for block, part in zip(blocks(len(rows), BLOCK), chain(first, parts), strict=True):
            points[block] = unit_rows(project(part / scale) / project.deviations**0.5)
        return cls(points, np.zeros(len(rows), np.float32))

    def search(self, among: np.ndarray, asked: np.ndarray, count: int) -> np.ndarray:
        """Return [pairs, 2]: each of `asked` with its `count` nearest out of `among`."""
        count = len(among) - 1 if len(among) <= FEW_PICTURES else count
        near = nearest(self.points, among, max(count, min(NEIGHBOURS, len(among) - 1)), asked)
        last = near[:, min(NEIGHBOURS, len(among) // 2) - 1]
        self.reach[asked] = self.distances(np.stack([asked, last], axis=1)) * (last >= 0)
        near = near[:, :count]
        return np.stack([asked[np.nonzero(near >= 0)[0]], near[near >= 0]], axis=1)

    def distances(self, pairs: np.ndarray) -> np.ndarray:
        """Return 1 less the cosine of each of the [pairs, 2]."""
        found = np.empty(len(pairs), np.float32)
        for block in blocks(len(pairs), 16 * BLOCK):
            found[block] = 1 - np.einsum("ij,ij->i", *self.points[pairs[block].T])
        return found

    def relative_distances(self, pairs: np.ndarray) -> np.ndarray:
        """Return each pair's distance as a share of the shorter of its two reaches.

        In a crowd of look-alikes it is near 1, however alike they are.
        """
        return (self.distances(pairs) + 1e-5) / (self.reach[pairs].min(axis=1).clip(min=0) + 1e-5)
