"""Files with a vector for each image: the user's own features or probabilities."""

import zipfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ghost.analysis.arrays import as_array
from ghost.dataset.cells import as_text
from ghost.dataset.columns import IMAGE_NAMES, LABEL_NAMES, named_like
from ghost.errors import GhostError
from ghost.files.atomic import atomic
from ghost.files.csv_in import quoted, read_sheet
from ghost.files.csv_out import unguard
from ghost.files.keys import hash_files
from ghost.formats.shards import Shard
from ghost.groups.table import read_number

ID_NAMES = ("id", "ids")
NOT_VALUES = (*LABEL_NAMES, "group", "split", "index", "__index_level_0__", "")


@dataclass(frozen=True)
class VectorFile:
    values: np.ndarray  # [rows, width]
    ids: list[str] | None = None
    columns: list[str] | None = None


def read_vectors(path: Path, what: str, classes: list[str]) -> VectorFile:
    """`what` is "features" or "probabilities". A column named as one of `classes` is a value."""
    if not (read := _READERS.get(path.suffix.lower())):
        raise GhostError(f"the {what} {path} must be one of {', '.join(_READERS)}")
    try:
        found = read(path, what, classes)
    except GhostError:
        raise
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, pa.ArrowException) as error:
        raise GhostError(f"cannot read the {what} {path}: {error}") from error
    values = found.values
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "fiub":
        raise GhostError(f"{path} must hold one array of numbers")
    if values.ndim == 1 and what == "probabilities":  # of one of two classes
        found = replace(found, values=(values := values[:, None]))
    if values.ndim != 2 or not values.shape[1]:
        raise GhostError(
            f"{path} has shape {values.shape}, but {what} must be a row for each image"
        )
    if found.ids is not None and len(found.ids) != len(values):
        raise GhostError(f"{path} has {len(found.ids):,} ids for {len(values):,} rows")
    return found


def _npy(path: Path, what: str, classes: list[str]) -> VectorFile:
    return VectorFile(np.load(path, mmap_mode="r", allow_pickle=False))


def _npz(path: Path, what: str, classes: list[str]) -> VectorFile:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        arrays = dict(archive)
    key = _id_column(list(arrays), [name for name in arrays if arrays[name].dtype.kind in "US"])
    matrix = _only(path, what, [n for n, array in arrays.items() if array.ndim == 2 or n == what])
    ids, columns = (
        arrays[n].astype(str).tolist() if n in arrays else None for n in (key, "classes")
    )
    return VectorFile(arrays[matrix], ids, columns)


def _table(path: Path, what: str, classes: list[str]) -> VectorFile:
    shard = Shard(path)
    kinds = {field.name: field.type for field in shard.schema}
    key = _id_column(list(kinds), [name for name, kind in kinds.items() if "string" in str(kind)])
    ids = [c for b in shard.batches([key]) for c in as_text(b[key], key, path)] if key else None
    if lists := [name for name, kind in kinds.items() if hasattr(kind, "value_field")]:
        name = _only(path, what, lists)
        parts = [_rows_of(batch[name], path) for batch in shard.batches([name]) if len(batch)]
        return VectorFile(np.concatenate(parts), ids)
    numbers = [n for n, k in kinds.items() if pa.types.is_floating(k) or pa.types.is_integer(k)]
    columns = _value_columns([name for name in numbers if name != key], classes, path)
    parts = [
        np.column_stack([batch[name].to_numpy(zero_copy_only=False) for name in columns])
        for batch in shard.batches(columns)
    ]
    return VectorFile(np.concatenate(parts), ids, columns)


def _rows_of(cells: pa.Array, path: Path) -> np.ndarray:
    if cells.null_count or len(cells.value_lengths().unique()) > 1:
        raise GhostError(f"the vectors in {path} are not all of one length")
    return cells.flatten().to_numpy(zero_copy_only=False).reshape(len(cells), -1)


def _sheet(path: Path, what: str, classes: list[str]) -> VectorFile:
    sheet = read_sheet(path, (*ID_NAMES, *classes))
    cells = {unguard(name): sheet.column(name) for name in sheet.header if name}
    numeric = [n for n in cells if any(read_number(cell) is not None for cell in cells[n][:100])]
    key = _id_column(list(cells), [name for name in cells if name not in numeric])
    columns = _value_columns([name for name in numeric if name != key], classes, path)
    values = np.empty((len(sheet.rows), len(columns)))
    for column, name in enumerate(columns):
        numbers = list(map(read_number, cells[name]))
        if None in numbers:
            at = numbers.index(None)
            raise GhostError(
                f"{sheet.where(sheet.rows[at])}: {cells[name][at]!r} in column {name!r} "
                "is not a number"
            )
        values[:, column] = numbers
    return VectorFile(values, [*map(unguard, cells[key])] if key else None, columns)


def _id_column(names: list[str], texts: list[str]) -> str:
    return next(iter(named_like(names, ID_NAMES) or named_like(texts, IMAGE_NAMES)), "")


def _value_columns(names: list[str], classes: list[str], path: Path) -> list[str]:
    spare = set(named_like(names, NOT_VALUES)) - set(classes)
    if not (columns := [name for name in names if name not in spare]):
        raise GhostError(f"{path} has no columns of numbers")
    return columns


def _only(path: Path, what: str, names: list[str]) -> str:
    if len(names) != 1 and what not in names:
        raise GhostError(
            f"{path} must hold one matrix, or one named {what!r}; it has {quoted(names) or 'none'}"
        )
    return what if what in names else names[0]


_READERS: dict[str, Callable[[Path, str, list[str]], VectorFile]] = {
    ".npy": _npy,
    ".npz": _npz,
    **dict.fromkeys((".parquet", ".pq", ".arrow", ".feather"), _table),
    **dict.fromkeys((".csv", ".tsv"), _sheet),
}


def save_vectors(vectors: Any, what: str, folder: Path) -> Path:
    """An array or a table from Python. The same content keeps its file, and so stays current."""
    header = getattr(vectors, "column_names", getattr(vectors, "columns", None))
    is_table = header is not None and list(header) != list(range(len(header)))
    fresh = folder / f"new.{'parquet' if is_table else 'npy'}"
    with atomic(fresh) as scratch:
        try:
            if not is_table:
                np.save(scratch, as_array(vectors, what), allow_pickle=False)
            elif hasattr(vectors, "iloc"):
                keeps_index = bool(named_like([str(vectors.index.name)], ID_NAMES))
                pq.write_table(
                    pa.Table.from_pandas(vectors.rename(columns=str), preserve_index=keeps_index),
                    scratch,
                )
            else:
                pq.write_table(pa.table(vectors), scratch)
        except (ValueError, TypeError, pa.ArrowException) as error:
            raise GhostError(
                f"{what} must be a path, an array of numbers or a table: {error}"
            ) from error
    path = folder / f"{what}-{hash_files([fresh])}{fresh.suffix}"
    for other in set(folder.glob(f"{what}-*")) - {path}:
        other.unlink()
    if path.exists():
        fresh.unlink()
    else:
        fresh.rename(path)
    return path
