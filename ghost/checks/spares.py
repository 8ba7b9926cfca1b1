"""Which of a picture's copies to keep."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.checks.grouping import members


def ranked_groups(table: pa.Table, sizes: np.ndarray) -> list[np.ndarray]:
    """Return the rows of each copy group of an audit table, the best one to keep first."""
    return members(
        table["copy_group"].fill_null(-1).to_numpy(),
        pc.equal(table["verdict"], "wrong").to_numpy(),
        pc.not_equal(table["split"], "train").to_numpy(),
        pc.list_value_length(table["flaws"]).fill_null(0).to_numpy(),
        -sizes.prod(axis=1, dtype=np.int64),
    )


def spare_copies(
    groups: list[np.ndarray], is_train: np.ndarray, leaks_only: bool, is_kept: dict[int, bool]
) -> list[int]:
    """Return the undecided rows that can go, while one of each group stays.

    `groups` must leave out those whose labels differ. `is_kept` has the decided rows.
    """
    spares = []
    for group in groups:
        left = [row for row in group.tolist() if is_kept.get(row, True)]
        if leaks_only:
            staying = [row for row in left if is_train[row]] or left
        else:
            staying = [row for row in left if row in is_kept] or left[:1]
        spares += sorted(row for row in set(left) - set(staying) if row not in is_kept)
    return spares
