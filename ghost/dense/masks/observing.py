"""What is kept of one image, once its mask has been compared with the held-out chances."""

import numpy as np
import pyarrow as pa

from ghost.dataset.model import BOX
from ghost.dataset.regions import box_around, encode_region
from ghost.dense.base import Observations
from ghost.dense.masks.cells import VOID
from ghost.dense.masks.owners import sketch
from ghost.dense.masks.placement import placement
from ghost.dense.masks.regions import MEASURES, Comparison

CANDIDATES = pa.schema(
    {
        **dict.fromkeys(("row", "label", "suggested"), pa.int32()),
        **dict.fromkeys(MEASURES, pa.float32()),
        "box": BOX,
        "region": pa.string(),
    }
)


def observe(row: int, mask: np.ndarray, chances: np.ndarray) -> Observations:
    """Return an image's `candidates`, its `confusions` and its `placements`.

    Args:
        row: The image's, which each table repeats.
        mask: int16 [height, width]. One that is all void gives nothing.
        chances: float32 [classes, ...] over the image's cells, from a network that never saw it.
    """
    comparison = Comparison(mask, chances)
    if (comparison.labels == VOID).all():
        return {}
    candidates, records = comparison.candidates(), []
    is_free = np.ones(mask.shape, bool, order="F")
    for candidate in candidates:
        pixels = comparison.pixels_of(candidate)
        if 2 * np.count_nonzero(pixels & is_free) > np.count_nonzero(pixels):  # or it is a repeat
            pixels &= is_free
            is_free ^= pixels
            classes = {"label": candidate.label, "suggested": candidate.suggested}
            where = {"row": row, "box": box_around(pixels), "region": encode_region(pixels)}
            records.append(classes | where | comparison.measures(candidate))
    sketches = {"drawn": sketch(comparison.labels), "seen": sketch(comparison.predicted)}
    placed = {"row": row, **placement(comparison, candidates), **sketches}
    return {
        "candidates": pa.Table.from_pylist(records, CANDIDATES),
        "confusions": _confusions(row, comparison),
        "placements": pa.Table.from_pylist([placed]),
    }


def _confusions(row: int, comparison: Comparison) -> pa.Table:
    is_known, classes = comparison.labels != VOID, len(comparison.chances)
    pairs = comparison.labels[is_known].astype(int) * classes + comparison.predicted[is_known]
    pairs, cells = np.unique(pairs, return_counts=True)
    columns = np.full(len(pairs), row), *np.divmod(pairs, classes), cells
    names = ["row", "label", "predicted", "cells"]
    return pa.table([column.astype(np.int32) for column in columns], names)
