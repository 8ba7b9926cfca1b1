"""Finding the copies and related images among an audit's whole images."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from ghost.analysis.standardise import Standardised
from ghost.checks.copies import ImagePairs, find_pairs
from ghost.checks.space import Reader
from ghost.features.embedder import Embedder
from ghost.files.arrow import write_arrow
from ghost.files.csv_out import write_csv
from ghost.files.keys import key_of
from ghost.files.matrix import read_matrix
from ghost.results import layout
from ghost.results.audited_source import listing_behind
from ghost.results.close_up import with_close_look
from ghost.results.copies import ImageGroups, paths_of
from ghost.results.plan import Plan
from ghost.results.rows import Rows, held_out_groups
from ghost.results.store import Store
from ghost.results.store_writing import median_side

KINDS = ("different_labels", "across_splits", "same_split")


def find_twins(
    folder: Path, cores: int, with_prepare: bool, device: str = "auto", cache: str | None = None
) -> None:
    store = Store.open(folder)
    images = store.images_store
    features = _features(store, device, cores, cache) if with_prepare else None
    with threadpool_limits(1):
        found = find_pairs(images.for_checks(), features, images.is_train, paths_of(images), cores)
    found = with_close_look(images, found, lambda: listing_behind(images))
    groups = ImageGroups(store, found.copy_groups, found.related_groups, {}, {})
    notes: dict[str, Any] = {"classes": store.classes, "settings": {}, "audit_id": store.audit_id}
    table = _pair_table(groups, found)
    write_csv(folder / layout.TWINS_CSV, table.drop_columns(["row_a", "row_b"]))
    write_arrow(folder / layout.TWINS, table, name=store.notes["name"], **notes)
    columns = {"copy_group": groups.copies, "related_group": groups.related}
    table = pa.table({name: pa.array(cells, mask=cells < 0) for name, cells in columns.items()})
    notes |= {"held_out_key": _held_out_key(groups), "cut_chains": found.cut_chains}
    suspects = pa.table(dict(zip("ab", found.suspects.T, strict=True)))
    write_arrow(folder / layout.SUSPECT_PAIRS, suspects, classes=[], settings={})
    if store.has_boxes:
        write_arrow(images.folder / layout.COPIES, table, **notes)
    write_arrow(folder / layout.COPIES, table.take(store.image_rows), **notes)


def _features(store: Store, device: str, cores: int, cache: str | None) -> Reader | None:
    """The judges' own features, or for boxes those that their backbone gives the whole images."""
    if not store.has_boxes:
        inputs, places = read_matrix(store.folder / layout.INPUTS), np.argsort(Rows.of(store).order)
        return (lambda rows: inputs[places[rows]]) if inputs.ndim == 2 else None
    if (plan := Plan.read(store.folder)).weights is None:
        return None
    from ghost.steps.features import cached_features, embedder_of  # they load torch

    images = store.images_store
    side = Embedder.fitting(embedder_of(plan).checkpoint, median_side(*images.sizes.T), None).side
    features = cached_features(images, replace(plan, sizes={"side": side}), device, cores, cache)
    return Standardised.by(features, np.arange(len(images))).__getitem__


def _pair_table(groups: ImageGroups, found: ImagePairs) -> pa.Table:
    """Copies come first. Related images are different pictures, so their boxes may differ."""
    a, b = found.pairs.T
    differ = np.array([groups.differ(pair) for pair in found.pairs], bool)
    differ &= found.is_copy | (not groups.store.has_boxes)
    kinds = np.select([differ, groups.splits[a] != groups.splits[b]], [0, 1], 2)
    order = np.lexsort((b, a, -found.similarity, kinds, ~found.is_copy))
    sides = {"a": a[order], "b": b[order]}
    readers = {
        "id": groups.ids.take,
        "label": lambda rows: pa.array(map(groups.described, rows.tolist()), pa.string()),
        "split": groups.images.index["split"].take,
    }
    columns: dict[str, Any] = {
        f"{name}_{side}": read(rows)
        for name, read in readers.items()
        for side, rows in sides.items()
    }
    columns |= {
        "kind": pa.array(KINDS).take(kinds[order]),
        "similarity": pa.array(found.similarity[order], from_pandas=True),
        "relation": pa.array(["related", "copy"]).take(found.is_copy[order].astype(int)),
    }
    return pa.table(columns | {f"row_{side}": rows for side, rows in sides.items()})


def _held_out_key(groups: ImageGroups) -> str | None:
    """Of who is held out with whom, whatever the order of the rows. None if all stand alone."""
    order, parts = Rows.of(groups.store).order, []
    of_rows = groups.copies[groups.of_rows], groups.related[groups.of_rows]
    for numbers in held_out_groups(groups.store, *of_rows):
        _, first, each = np.unique(numbers[order], return_index=True, return_inverse=True)
        parts.append(np.where(numbers[order] < 0, -1, first[each]))
    return key_of(*parts) if np.max(parts) >= 0 else None
