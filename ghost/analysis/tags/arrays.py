"""Tags and sigmoid outputs as people pass them to `check_labels`, checked and made matrices."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.analysis.arrays import as_array
from ghost.analysis.tags.matrix import ABSENT, PRESENT, UNKNOWN, tag_matrix
from ghost.errors import GhostError

_COLLECTIONS = (list, tuple, set, frozenset)


@dataclass(frozen=True)
class GivenTags:
    names: pa.Array  # strings or integers
    matrix: np.ndarray
    has_columns: bool  # whether they came as a matrix, whose order the probabilities share


def as_tags(labels: Any) -> GivenTags | None:
    """From a collection of tags for each row, or a 0/1 matrix. None for one label a row."""
    header = getattr(labels, "column_names", getattr(labels, "columns", None))
    if header is not None or len(getattr(labels, "shape", ())) == 2:
        values = as_array(labels, "labels")
        return _from_matrix(values, header) if values.ndim == 2 and values.shape[1] > 1 else None
    if not hasattr(labels, "__len__") or not hasattr(labels, "__iter__") or not len(labels):
        return None
    if _holds_no_collections(labels):
        return None
    rows = labels.to_pylist() if hasattr(labels, "to_pylist") else list(labels)
    lists = [_listed(row) for row in rows]
    sizes = {len(row) for row in lists if row is not None}
    if sizes <= {1}:
        return None
    marks = {value for row in lists for value in row or () if value == value}
    is_ordered = not any(isinstance(row, set | frozenset) for row in rows)
    if is_ordered and len(sizes) == 1 and marks and marks <= {ABSENT, PRESENT, UNKNOWN, None}:
        gap = [None] * sizes.pop()
        return _from_matrix(np.array([row or gap for row in lists], object), None)
    return _from_lists(lists)


def _holds_no_collections(labels: Any) -> bool:
    first = next((x for x in labels if x is not None and not isinstance(x, float)), None)
    first = first.as_py() if isinstance(first, pa.Scalar) else first
    return not isinstance(first, _COLLECTIONS) and len(getattr(first, "shape", ())) != 1


def _listed(row: Any) -> list[Any] | None:
    """None if the row's tags are unknown."""
    row = row.tolist() if hasattr(row, "tolist") else row
    if row is None or (isinstance(row, float) and np.isnan(row)):
        return None
    if not isinstance(row, _COLLECTIONS) or any(isinstance(x, (*_COLLECTIONS, dict)) for x in row):
        raise GhostError(f"each row of labels must be a plain list of tags, but one is {row!r}")
    return list(row)


def _from_lists(lists: list[list[Any] | None]) -> GivenTags:
    try:
        tags = pa.array([tag for row in lists for tag in row or ()], from_pandas=True)
    except (pa.ArrowException, OverflowError) as error:
        raise GhostError(f"tags must be all strings or all integers: {error}") from error
    if not len(tags):
        raise GhostError("no row of labels has a tag")
    if tags.null_count or pa.types.is_floating(tags.type):
        raise GhostError("tags must be strings or integers, and a matrix of them holds 0 and 1")
    names = tags.unique().sort()
    matrix = tag_matrix(len(lists), len(names))
    rows = np.repeat(np.arange(len(lists)), [len(row or ()) for row in lists])
    matrix[rows, pc.index_in(tags, names).to_numpy()] = PRESENT
    matrix[[row is None for row in lists]] = UNKNOWN
    return GivenTags(names, matrix, has_columns=False)


def _from_matrix(values: np.ndarray, header: Any) -> GivenTags | None:
    """None for one-hot rows, which are classes."""
    matrix = tag_matrix(*values.shape)
    try:
        cells = values if values.dtype.kind in "biuf" else _as_numbers(values)
    except (ValueError, TypeError) as error:
        raise GhostError(f"a matrix of tags must hold only 0 and 1: {error}") from error
    is_blank = np.isnan(cells) if cells.dtype.kind == "f" else np.False_
    if len(odd := cells[~(np.isin(cells, (ABSENT, PRESENT, UNKNOWN)) | is_blank)]):
        raise GhostError(
            f"a matrix of tags holds 1, 0, and -1 or NaN for unknown, but labels has {odd[0]:g}; "
            "give tags' numbers as a list of lists"
        )
    matrix[cells == PRESENT] = PRESENT
    if (cells == ABSENT).any():  # or else the other mark stands for absent, as CelebA's -1 does
        matrix[(cells == UNKNOWN) | is_blank] = UNKNOWN
    if (matrix >= ABSENT).all() and (matrix.sum(axis=1) == 1).all():
        return None
    is_named = header is not None and list(header) != [*range(len(header))]
    names = pa.array([*map(str, header)] if is_named else range(matrix.shape[1]))
    if len(names.unique()) < len(names):
        raise GhostError("two columns of labels have one name")
    return GivenTags(names, matrix, has_columns=True)


def _as_numbers(values: np.ndarray) -> np.ndarray:
    """With NaN for None and for pandas' NA."""
    cells = pa.array(values.ravel().tolist(), from_pandas=True).cast(pa.float32())
    return cells.to_numpy(zero_copy_only=False).reshape(values.shape)
