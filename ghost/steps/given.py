"""Matching the rows of the user's features or probabilities to the audit's images.

The picture that each row of such a file belonged to is remembered, in the result folder and across
folders, since images get moved between class folders while the file stays as it was.
"""

from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.analysis.own_model import class_columns, match_classes, require_chances
from ghost.analysis.standardise import require_finite
from ghost.analysis.tags.own_model import require_sigmoid_outputs
from ghost.errors import GhostError
from ghost.features.vectors import VectorFile, read_vectors
from ghost.files.arrow import DamagedFile, write_arrow
from ghost.files.csv_in import quoted
from ghost.files.keys import hash_files
from ghost.log import log
from ghost.results import layout
from ghost.results.memory import recall, record_path, remember, shared_pictures
from ghost.results.migrate import read_upgraded
from ghost.results.store import Store

_ROW_ORDERS = layout.ROW_ORDERS.name


def open_vectors(path: Path, what: str, store: Store) -> tuple[VectorFile, np.ndarray]:
    """The file of features or probabilities, and its row for each row of the store."""
    file, key = read_vectors(path, what, store.classes), hash_files([path])
    saved_here, way_out = layout.ROW_ORDERS / f"{key}.arrow", ""
    before: pa.Table | None
    try:
        before = read_upgraded(store.folder, saved_here)[0]
    except DamagedFile:
        before = _order_in_another_folder(key, store)
        way_out = f". If that first use was the mistake, delete {record_path(_ROW_ORDERS, key)}"
    if file.ids is None:
        rows = _in_order(path, what, file, store)
    else:
        rows = _by_id(path, file.ids, store, before)
    require_finite(file.values, rows, lambda row: _named(what, store, rows, row))
    if before is not None:
        shift = _shift(path, what, store, before) if file.ids is None else None
        if fault := shift or _staleness(path, what, store, rows, before):
            raise GhostError(fault + way_out)
    if way_out:
        table = store.index.select(["id", "digest", "full_digest"])
        table = table.append_column("row", pa.array(rows))
        write_arrow(store.folder / saved_here, table, classes=[], settings={})
        if before is None:
            remember(_ROW_ORDERS, key, table, source=store.notes["source"]["location"])
    return file, rows


def _order_in_another_folder(key: str, store: Store) -> pa.Table | None:
    """From an audit of this source, or of a set with some of its pictures.

    A set that shares none may well be the same images at another size.
    """
    if (record := recall(_ROW_ORDERS, key)) is None:
        return None
    table, notes = record
    is_same_source = notes["source"] == store.notes["source"]["location"]
    shares_pictures = shared_pictures(table["full_digest"], store.index["full_digest"]) > 0
    return table if is_same_source or shares_pictures else None


def rows_of_unlabelled(file: VectorFile, unlabelled: Store) -> np.ndarray | None:
    """None unless the file has finite numbers for them all."""
    try:
        rows = (
            unlabelled.index["row"].to_numpy()
            if file.ids is None
            else _by_id(Path(), file.ids, unlabelled, None)
        )
        require_finite(file.values, rows, str)
    except GhostError:
        log.info("The unlabelled images get no suggestions, since the features do not cover them")
        return None
    return rows


def open_probabilities(path: Path, store: Store) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The values, the row of them for each image, and the column for each class."""
    file, rows = open_vectors(path, "probabilities", store)
    names, width = file.columns, max(2, file.values.shape[1])
    numbered = store.notes["numbered_classes"]
    if numbered and len(numbered) == width and not set(names or ()) & set(store.classes):
        names = numbered[-file.values.shape[1] :]
    if store.has_tags:
        require_sigmoid_outputs(file.values[rows])
        return file.values, rows, class_columns(store.classes, file.values.shape[1], names)
    values, columns = match_classes(file.values, store.classes, names)
    require_chances(values, rows, lambda row: _named("probabilities", store, rows, row))
    return values, rows, columns


def _staleness(
    path: Path, what: str, store: Store, rows: np.ndarray, before: pa.Table
) -> str | None:
    """The message for a file whose rows were first used with other pictures than they are now."""
    places = pc.index_in(rows, before["row"].combine_chunks())
    thumbnail, whole = (
        pc.not_equal(before[name].take(places), store.index[name])
        for name in ("digest", "full_digest")
    )
    # A thumbnail changes with --image-size too, so it counts only where no more is known.
    if not pc.all(thumbnail).as_py():
        whole = pc.coalesce(whole, thumbnail)
    if replaced := store.index["id"].filter(whole).to_pylist():
        return (
            f"{path} is older than the pictures of {quoted(replaced, 3)}: they have changed since "
            f"it was first used, and it has not. Compute the {what} again"
        )
    return None


def _named(what: str, store: Store, rows: np.ndarray, row: int) -> str:
    return f"the {what} of {store.index['id'][int(np.argmax(rows == row))]}"


def _in_order(path: Path, what: str, file: VectorFile, store: Store) -> np.ndarray:
    listed = len(store) + store.notes["skipped"]
    if len(file.values) != listed:
        raise GhostError(
            f"{path} has shape {file.values.shape}, but the source lists {listed:,} images: {what} "
            "without ids need a row for each in the source's order, skipped ones included"
        )
    return store.index["row"].to_numpy()


def _former_rows(column: str, store: Store, before: pa.Table) -> np.ndarray:
    """For each image, the row that went with its id or digest; -1 if none did."""
    places = pc.index_in(store.index[column], before[column].combine_chunks())
    return before["row"].take(places).fill_null(-1).to_numpy()


def _picture_column(before: pa.Table) -> str:
    """The hash of the whole picture, where it is known, since --image-size changes the other."""
    return "digest" if before["full_digest"].null_count else "full_digest"


def _has_same_picture(rows: np.ndarray, store: Store, before: pa.Table) -> np.ndarray:
    """For each image, whether this row of the file went with its picture before."""
    column = _picture_column(before)
    there = before[column].take(pc.index_in(rows, before["row"].combine_chunks()))
    return pc.equal(there, store.index[column]).fill_null(False).to_numpy()


def _shift(path: Path, what: str, store: Store, before: pa.Table) -> str | None:
    """The message for a file without ids whose images have changed places."""
    rows = store.index["row"].to_numpy()
    by_picture, by_id = (_former_rows(x, store, before) for x in (_picture_column(before), "id"))
    former = np.where(by_picture >= 0, by_picture, by_id)
    stayed = _has_same_picture(rows, store, before) | ((by_id == rows) & (by_picture < 0))
    if len(shifted := np.flatnonzero(~stayed & (former >= 0) & (former != rows))):
        return (
            f"the source's order has changed since {path} was first used, and the file has "
            f"not: {len(shifted):,} images, such as {store.index['id'][shifted[0]]}, would get "
            f"another's {what}. Compute them again, or save them with ids "
            "(Parquet, or .npz with ids)"
        )
    return None


def _by_id(path: Path, ids: list[str], store: Store, before: pa.Table | None) -> np.ndarray:
    """By id. An image that has been moved or renamed is found by its picture, or its file name."""
    wanted = store.index["id"].to_pylist()
    row_of = {name: row for row, name in enumerate(ids)}
    if len(row_of) < len(ids):
        twice = Counter(ids).most_common(1)[0][0]
        if wanted.count(twice) < 2:
            raise GhostError(f"{path} has more than one row for the id {twice!r}")
    rows = np.array([row_of.get(name, -1) for name in wanted])
    if before is not None:
        by_picture = _former_rows(_picture_column(before), store, before)
        is_same = _has_same_picture(rows, store, before)
        rows = np.where(~is_same & (by_picture >= 0), by_picture, rows)
    if len(lost := np.flatnonzero(rows < 0)):
        free = np.setdiff1d(np.arange(len(ids)), rows)
        for ending in (_tail, _file_name):
            offered = _unique({row: ending(ids[row]) for row in free.tolist()})
            for name, at in _unique({at: ending(wanted[at]) for at in lost.tolist()}).items():
                rows[at] = offered.get(name, -1)
            lost, free = np.flatnonzero(rows < 0), np.setdiff1d(free, rows)
    if len(lost):
        raise GhostError(
            f"{path} has no row for {len(lost):,} images, such as {wanted[lost[0]]!r}"
            + (f"; its ids look like {ids[0]!r}" if ids else "")
        )
    return rows


def _tail(name: str) -> str:
    """A file with its folder: the same whatever root a path starts from."""
    return "/".join(name.strip().replace("\\", "/").split("/")[-2:])


def _file_name(name: str) -> str:
    return _tail(name).rpartition("/")[2]


def _unique(names: dict[int, str]) -> dict[str, int]:
    counts = Counter(names.values())
    return {name: at for at, name in names.items() if counts[name] == 1}
