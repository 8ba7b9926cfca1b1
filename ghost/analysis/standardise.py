"""Features on one scale, without a copy of them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ghost.errors import GhostError
from ghost.files.matrix import blocks

BLOCK = 4096
MOST_DEVIATIONS = 100


@dataclass(frozen=True)
class Standardised:
    """Indexed by rows, it gives float16 features of mean 0 and deviation 1."""

    features: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def by(cls, features: np.ndarray, rows: np.ndarray) -> "Standardised":
        """`rows` set the scale."""
        rows = np.sort(rows)
        parts = [rows[block] for block in blocks(len(rows), BLOCK)]
        mean = sum(features[part].sum(axis=0, dtype=np.float64) for part in parts) / len(rows)
        squares = sum(np.square(features[part] - mean).sum(axis=0) for part in parts)
        deviation = np.sqrt(squares / len(rows))
        varies = deviation > 1e-12 * np.abs(mean)
        return cls(features, np.asarray(mean), np.where(varies, deviation, np.inf))

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        scaled = (self.features[rows] - self.mean) / self.deviation
        return scaled.clip(-MOST_DEVIATIONS, MOST_DEVIATIONS, out=scaled).astype(np.float16)


def require_finite(values: np.ndarray, rows: np.ndarray, named: Callable[[int], str]) -> None:
    for block in blocks(len(rows), BLOCK):
        if len(bad := np.flatnonzero(~np.isfinite(values[rows[block]]).all(axis=1))):
            raise GhostError(f"{named(int(rows[block][bad[0]]))} hold NaN or infinity")
