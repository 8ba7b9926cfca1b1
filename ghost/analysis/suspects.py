"""Which rows of an audit table are suspects, and in what order to read them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

WORTH_READING_FROM = 0.2
FLAGGED = ("wrong", "doubtful", "ambiguous", "no_class")


def suspect_rows(table: pa.Table) -> np.ndarray:
    """The rows with a verdict against them, likeliest to be wrong first."""
    rows = np.flatnonzero(pc.is_in(table["verdict"], pa.array(FLAGGED)).to_numpy())
    return rows[np.argsort(-table["p_wrong"].to_numpy()[rows], kind="stable")]


def rows_to_review(table: pa.Table) -> np.ndarray:
    """The suspects, and the other rows that are worth reading; likeliest to be wrong first.

    Copies under different labels prove an error, so they come before all, side by side.
    """
    p_wrong = table["p_wrong"].fill_null(0).to_numpy()
    is_flagged = pc.is_in(table["verdict"], pa.array(FLAGGED)).to_numpy()
    conflict = table["conflict"].fill_null(False).to_numpy()
    rows = np.flatnonzero(is_flagged | conflict | (p_wrong >= WORTH_READING_FROM))
    rows = rows[np.argsort(-p_wrong[rows], kind="stable")]
    first, groups = rows[conflict[rows]], table["copy_group"].fill_null(-1).to_numpy()
    _, met, group_of = np.unique(groups[first], return_index=True, return_inverse=True)
    return np.concatenate([first[np.argsort(met[group_of], kind="stable")], rows[~conflict[rows]]])
