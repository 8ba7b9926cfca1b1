"""What lies in two splits, and what that does to a score."""

from typing import Any

import numpy as np
import pyarrow as pa

from ghost.analysis.examples import Examples


def copy_counts(groups: np.ndarray, labels: np.ndarray) -> dict[str, int]:
    rows = np.flatnonzero(groups >= 0)
    labelled = np.unique(np.stack([groups[rows], labels[rows]]), axis=1)[0]
    return {
        "groups": len(np.unique(labelled)),
        "images": len(rows),
        "groups_with_different_labels": int((np.bincount(labelled) > 1).sum()),
    }


def has_copy_in_train(groups: np.ndarray, is_train: np.ndarray) -> np.ndarray:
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


def leaks(
    groups: np.ndarray, examples: Examples, splits: list[str], recognised: np.ndarray
) -> dict[str, dict[str, Any]]:
    """For each split but "train". `recognised` is by judges that never saw a row's copies.

    A model that remembers its training images gives a leaked image the label that it saw.
    """
    is_train = examples.splits == splits.index("train")
    trained, is_leaked = is_train & (groups >= 0), has_copy_in_train(groups, is_train)
    cells = groups * examples.classes + examples.labels
    remembered = np.where(is_leaked, np.isin(cells, cells[trained]), recognised)
    return {
        name: {
            "images": int((own := examples.splits == number).sum()),
            "with_a_copy_in_train": int(is_leaked[own].sum()),
            "accuracy": round(float(recognised[own].mean()), 4),
            "accuracy_with_copies": round(float(remembered[own].mean()), 4),
        }
        for number, name in enumerate(splits)
        if name != "train" and (examples.splits == number).any()
    }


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
    shared = [(value, own) for value, own in counts.items() if len(own) > 1]
    return dict(sorted(shared, key=lambda item: -sum(item[1].values())))
