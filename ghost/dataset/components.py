"""Groups of rows that pairs join, directly or through others."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components


def joined(rows: int, pairs: np.ndarray) -> np.ndarray:
    """A number for each row, shared by those that a chain of [pairs, 2] links."""
    links = sparse.coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(rows, rows))
    return connected_components(links, directed=False)[1].astype(np.int64)
