"""Finding the copies among an audit's images."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from ghost.checks.copies import CopyPairs, copy_groups, find_copy_pairs
from ghost.files.arrow import write_arrow
from ghost.files.csv_out import write_csv
from ghost.files.keys import key_of
from ghost.files.matrix import read_matrix
from ghost.results import layout
from ghost.results.rows import Rows, split_names, together_numbers
from ghost.results.store import Store, class_numbers

KINDS = ("different_labels", "across_splits", "same_split")


def find_twins(folder: Path, cores: int, with_prepare: bool) -> None:
    store = Store.open(folder)
    inputs = read_matrix(folder / layout.INPUTS) if with_prepare else None
    places = np.argsort(Rows.of(store).order)
    features = None if inputs is None or inputs.ndim != 2 else lambda rows: inputs[places[rows]]
    with threadpool_limits(1):
        found = find_copy_pairs(store.for_checks(), features, store.is_train, cores)
    if store.has_boxes:  # a rider's box shares pixels with the horse's, and is no copy of it
        is_apart = np.not_equal(*store.scenes[found.pairs].T)
        found = CopyPairs(found.pairs[is_apart], found.similarity[is_apart])
    notes: dict[str, Any] = {"classes": store.classes, "settings": {}, "audit_id": store.audit_id}
    table = _pair_table(store, found)
    write_csv(folder / layout.TWINS_CSV, table.drop_columns(["row_a", "row_b"]))
    write_arrow(folder / layout.TWINS, table, name=store.notes["name"], **notes)
    groups = copy_groups(len(store), found.pairs)
    column = pa.table({"copy_group": pa.array(groups, mask=groups < 0)})
    write_arrow(folder / layout.COPIES, column, held_out_key=_held_out_key(store, groups), **notes)


def _pair_table(store: Store, found: CopyPairs) -> pa.Table:
    splits = class_numbers(store.index["split"], split_names(store))
    a, b = found.pairs.T
    kinds = np.select([store.labels[a] != store.labels[b], splits[a] != splits[b]], [0, 1], 2)
    order = np.lexsort((b, a, -found.similarity, kinds))
    sides = {"a": a[order], "b": b[order]}
    columns = {
        f"{name}_{side}": store.index[name].take(rows)
        for name in ("id", "label", "split")
        for side, rows in sides.items()
    }
    columns |= {"kind": pa.array(KINDS).take(kinds[order]), "similarity": found.similarity[order]}
    return pa.table(columns | {f"row_{side}": rows for side, rows in sides.items()})


def _held_out_key(store: Store, groups: np.ndarray) -> str | None:
    """Of who is held out with whom, whatever the order of the rows. None if all stand alone."""
    order, parts = Rows.of(store).order, []
    for numbers in (groups, together_numbers(store)):
        _, first, each = np.unique(numbers[order], return_index=True, return_inverse=True)
        parts.append(np.where(numbers[order] < 0, -1, first[each]))
    return key_of(*parts) if np.max(parts) >= 0 else None
