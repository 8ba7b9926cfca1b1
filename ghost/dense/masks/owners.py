"""Which image a stray mask belongs to, from tiny sketches of the masks and of what was seen."""

import numpy as np
import pyarrow as pa

from ghost.dense.masks.cells import VOID, resampled
from ghost.dense.masks.placement import misfit

SIDE = 32
SHORTLIST = 8
SAME_MASK = 0.1  # the misfit of two copies of one mask, which may have been resized
BETTER_BY = 0.6  # the owner's misfit is at most this share of that with the mask's own image


def sketch(labels: np.ndarray) -> bytes:
    return resampled(labels, (SIDE, SIDE)).astype("<i2").tobytes()


def find_owners(placements: pa.Table, is_stray: np.ndarray) -> dict[int, int]:
    """Return, for some of the stray masks, the place in the table of the image that each fits.

    Frames of a video fit each other's masks too. So the owner must have a stray mask itself, as
    after a swap, or this very mask, as after a copy.
    """
    drawn, seen = (
        np.frombuffer(b"".join(placements[name].to_pylist()), "<i2").reshape(-1, SIDE * SIDE)
        for name in ("drawn", "seen")
    )
    owners = {}
    for place in np.flatnonzero(is_stray).tolist():
        mask = drawn[place]
        copies = [row for row in _closest(mask, drawn) if misfit(mask, drawn[row]) < SAME_MASK]
        strays = np.flatnonzero(is_stray)
        rivals = {*copies, *strays[_closest(mask, seen[strays])].tolist(), place}
        misfits = {row: misfit(mask, seen[row]) for row in sorted(rivals)}
        best = min(misfits, key=misfits.__getitem__)
        if misfits[best] < BETTER_BY * misfits[place]:
            owners[place] = best
    return owners


def _closest(mask: np.ndarray, sketches: np.ndarray) -> list[int]:
    misses = np.count_nonzero((sketches != mask) & (mask != VOID), axis=1)
    return np.argsort(misses, kind="stable")[:SHORTLIST].tolist()
