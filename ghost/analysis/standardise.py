"""Features on one scale, without a copy of them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ghost.errors import GhostError
from ghost.files.matrix import blocks

BLOCK = 128  # so few rows stay in the processor's cache from one pass to the next
MOST_DEVIATIONS = 100
MOST_MEAN_DEVIATIONS = 6  # over a row, so that no single row becomes a principal component
SAMPLE_ROWS = 1024
OUT_OF_PROPORTION = 20  # times the distance from the centre within which nine rows in ten lie


@dataclass(frozen=True)
class Standardised:
    """Indexed by rows, it gives float16 features of mean 0 and deviation 1."""

    features: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def by(cls, features: np.ndarray, rows: np.ndarray) -> "Standardised":
        """`rows` set the scale, except for any that are out of all proportion to the rest."""
        rows = _of_usual_size(features, np.sort(rows))
        parts = [rows[block] for block in blocks(len(rows), BLOCK)]
        mean = sum(features[part].sum(axis=0, dtype=np.float64) for part in parts) / len(rows)
        squares = sum(np.square(features[part] - mean).sum(axis=0) for part in parts)
        deviation = np.sqrt(squares / len(rows))
        varies = deviation > 1e-12 * np.abs(mean)
        return cls(features, np.asarray(mean), np.where(varies, deviation, np.inf))

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        values = self.features[rows]
        result = np.empty(values.shape, np.float16)
        for block in blocks(len(values), BLOCK):
            result[block] = self._scaled(values[block])
        return result

    def _scaled(self, values: np.ndarray) -> np.ndarray:
        scaled = (values - self.mean) / self.deviation
        scaled = scaled.clip(-MOST_DEVIATIONS, MOST_DEVIATIONS, out=scaled).astype(np.float32)
        sizes = np.sqrt(np.einsum("...i,...i", scaled, scaled) / scaled.shape[-1])
        scaled /= np.maximum(sizes / MOST_MEAN_DEVIATIONS, 1)[..., None]
        return scaled


def _of_usual_size(features: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Without the rows so large that, on their scale, all others would look alike."""
    sample = features[rows[:: -(-len(rows) // SAMPLE_ROWS)]].astype(np.float64)
    centre = np.median(sample, axis=0)
    usual = np.quantile(np.abs(sample - centre).max(axis=1), 0.9)
    parts = (features[rows[block]] - centre for block in blocks(len(rows), BLOCK))
    sizes = np.concatenate([np.abs(part).max(axis=1) for part in parts])
    return rows[sizes <= OUT_OF_PROPORTION * usual] if usual else rows


def require_finite(values: np.ndarray, rows: np.ndarray, named: Callable[[int], str]) -> None:
    for block in blocks(len(rows), BLOCK):
        if len(bad := np.flatnonzero(~np.isfinite(values[rows[block]]).all(axis=1))):
            raise GhostError(f"{named(int(rows[block][bad[0]]))} hold NaN or infinity")
