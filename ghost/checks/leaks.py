"""What lies in two splits, and what that does to a score."""

import numpy as np
import pyarrow as pa


def has_copy_in_train(groups: np.ndarray, is_train: np.ndarray) -> np.ndarray:
    """Return whether each row's group has a training row. -1 is no group."""
    return np.isin(groups, groups[is_train & (groups >= 0)])


def remembered(
    groups: np.ndarray, labels: np.ndarray, is_train: np.ndarray, recognised: np.ndarray
) -> np.ndarray:
    """Return which rows a model would get right if it gave each leaked one the label that it saw.

    `recognised` is what judges get right that never saw a row's copies.
    """
    cells = groups * (labels.max() + 1) + labels
    seen = np.isin(cells, cells[is_train & (groups >= 0)])
    return np.where(has_copy_in_train(groups, is_train), seen, recognised)


def values_in_two_splits(
    values: pa.ChunkedArray, splits: pa.ChunkedArray
) -> dict[str, dict[str, int]]:
    """Each such value's number of images in each split, the commonest value first."""
    table = pa.table({"value": values, "split": splits}).drop_null()
    counts: dict[str, dict[str, int]] = {}
    for row in (
        table.group_by(["value", "split"], use_threads=False)
        .aggregate([([], "count_all")])
        .to_pylist()
    ):
        counts.setdefault(row["value"], {})[row["split"]] = row["count_all"]
    shared = [(value, splits_of) for value, splits_of in counts.items() if len(splits_of) > 1]
    return dict(sorted(shared, key=lambda item: -sum(item[1].values())))
