"""Which rows of an audit table to show, and in what order. Shared with the review page."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.presentation.findings import WORTH_READING_FROM

FLAGGED = ("wrong", "ambiguous", "no_class")
MOST_CLASSES_IN_A_SQUARE = 24


def suspect_rows(table: pa.Table) -> np.ndarray:
    """The rows with a verdict against them, likeliest to be wrong first."""
    rows = np.flatnonzero(pc.is_in(table["verdict"], pa.array(FLAGGED)).to_numpy())
    return rows[np.argsort(-table["p_wrong"].to_numpy()[rows], kind="stable")]


def rows_to_review(table: pa.Table) -> np.ndarray:
    """The suspects, and the other rows that are worth reading; likeliest to be wrong first."""
    p_wrong = table["p_wrong"].fill_null(0).to_numpy()
    is_flagged = pc.is_in(table["verdict"], pa.array(FLAGGED)).to_numpy()
    rows = np.flatnonzero(is_flagged | (p_wrong >= WORTH_READING_FROM))
    return rows[np.argsort(-p_wrong[rows], kind="stable")]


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
