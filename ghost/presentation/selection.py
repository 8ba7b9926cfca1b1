"""Which rows of an audit table to show, and in what order. Shared with the review page."""

import numpy as np
import pyarrow as pa

MOST_CLASSES_IN_A_SQUARE = 24


def by_hits(table: pa.Table, rows: np.ndarray) -> np.ndarray:
    """`rows`, most hits first, then nearest ghost first."""
    hits, mean = (table[name].to_numpy()[rows] for name in ("hits", "ghost_mean"))
    return rows[np.lexsort((rows, mean, -hits.astype(np.int64)))]


def sanity_rows(table: pa.Table) -> np.ndarray:
    """The rows of the sanity matrix, ordered so that any prefix is spread over its cells.

    First comes the strongest image of each cell, largest cell first, then the second of each.
    """
    rows = by_hits(table, np.flatnonzero(table["in_sanity"].to_numpy()))
    cells: dict[tuple[str, str], list[int]] = {}
    pairs = (table[name].take(rows).to_pylist() for name in ("label", "ghost_class"))
    for row, *pair in zip(rows.tolist(), *pairs, strict=True):
        cells.setdefault(tuple(pair), []).append(row)
    turns = [(turn, -len(cell), row) for cell in cells.values() for turn, row in enumerate(cell)]
    return np.array([row for *_, row in sorted(turns)], dtype=np.int64)
