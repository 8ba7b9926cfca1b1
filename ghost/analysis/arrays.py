"""What people pass to `check_labels`, checked and turned into NumPy arrays."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.analysis.standardise import require_finite
from ghost.errors import GhostError


def as_array(values: Any, name: str) -> np.ndarray:
    if hasattr(values, "detach"):  # torch, where NumPy lacks bfloat16
        tensor = values.detach().cpu()
        return (tensor.float() if "bfloat" in str(tensor.dtype) else tensor).numpy()
    if hasattr(values, "toarray"):
        return values.toarray()
    try:
        array = np.asarray(values)
        if array.dtype == object and array.ndim == 1 and len(array) and np.ndim(array[0]):
            return np.stack([as_array(row, name) for row in array])  # a column of vectors
    except (ValueError, TypeError, RuntimeError) as error:
        raise GhostError(f"the rows of {name} must be numbers, and all of one length") from error
    return array


def as_column(values: Any, name: str, rows: int | None = None, gaps: bool = False) -> pa.Array:
    """One value a row, none missing unless there may be `gaps`."""
    is_plain = isinstance(values, list | tuple) and not any(map(np.ndim, values[:1]))
    is_plain = is_plain and not any(hasattr(value, "detach") for value in values[:1])
    # NumPy would turn a NaN among words into the word "nan".
    array = np.array(values, object) if is_plain else as_array(values, name)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        hint = " (for one-hot rows, pass labels.argmax(1))" * (name == "labels" and array.ndim == 2)
        raise GhostError(f"{name} must hold one value a row, but has the shape {array.shape}{hint}")
    if rows is not None and len(array) != rows:
        raise GhostError(f"{name} has {len(array):,} rows, but labels has {rows:,}")
    try:
        column = pa.array(array, from_pandas=True)
    except (pa.ArrowException, OverflowError) as error:
        raise GhostError(f"{name} must be all strings or all integers: {error}") from error
    if column.null_count and not gaps:
        row = pc.index(column.is_null(), True).as_py()
        raise GhostError(
            f"{name} is missing or NaN in {column.null_count:,} rows, first in row {row:,}; "
            "leave such rows out"
        )
    return column


def as_labels(values: Any) -> pa.Array:
    labels = as_column(values, "labels")
    if pa.types.is_floating(labels.type) and (np.mod(labels.to_numpy(), 1) != 0).any():
        raise GhostError("labels holds fractions, but must hold classes: strings or integers")
    return labels


def as_groups(values: Any, name: str, rows: int) -> np.ndarray:
    """A number for each value, and -1 where there is none."""
    column = as_column(values, name, rows, gaps=True)
    if column.null_count == rows:
        return np.full(rows, -1)
    return pc.index_in(column, column.drop_null().unique()).fill_null(-1).to_numpy()


def as_matrix(values: Any, name: str, rows: int) -> np.ndarray:
    matrix = as_array(values, name)
    if matrix.ndim != 2 or len(matrix) != rows or not matrix.shape[1]:
        width = "classes" if name == "probabilities" else "D"
        raise GhostError(
            f"{name} has the shape {matrix.shape}, but must be [{rows}, {width}]: "
            "a row for each label"
        )
    if matrix.dtype.kind not in "fiub":
        try:
            matrix = matrix.astype(np.float32)
        except (ValueError, TypeError) as error:
            raise GhostError(f"{name} must hold only numbers: {error}") from error
    require_finite(matrix, np.arange(rows), lambda row: f"the {name} of row {row:,}")
    return matrix


def as_mask(values: Any, name: str, rows: int) -> np.ndarray:
    mask = as_column(values, name, rows).to_numpy(zero_copy_only=False)
    if mask.dtype.kind not in "fiub" or not np.isin(mask, (0, 1)).all():
        raise GhostError(f"{name} must be True or False for each row")
    return mask.astype(bool)
