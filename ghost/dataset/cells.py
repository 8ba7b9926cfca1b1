"""Typed columns as the text that labels, splits and groups are compared by."""

import json
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ghost.errors import GhostError


def is_list(kind: pa.DataType) -> bool:
    return hasattr(kind, "value_field")


def value_of(cell: str, kind: pa.DataType) -> Any:
    """A cell as a column of this type would hold it. A list's cell is JSON."""
    return json.loads(cell) if is_list(kind) else pa.scalar(cell).cast(kind).as_py()


def as_text(values: pa.Array, column: str, path: Path) -> list[str]:
    """A missing value or NaN is blank, and 3.0 is '3', as a column of whole numbers with gaps."""
    if is_list(values.type):
        raise GhostError(
            f"{path}: {column!r} holds lists, but must hold one word or number an image"
        )
    try:
        missing = pc.is_null(values, nan_is_null=True)
        return pc.if_else(missing, "", values.cast(pa.string())).to_pylist()
    except pa.ArrowException as error:
        raise GhostError(
            f"{path}: {column!r} holds {values.type}, but must hold one word or number an image"
        ) from error
