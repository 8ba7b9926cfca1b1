"""Typed columns as the text that labels, splits and groups are compared by."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from ghost.dataset.several import SEVERAL_LABELS
from ghost.errors import GhostError


def as_text(values: pa.Array, column: str, path: Path) -> list[str]:
    """A missing value or NaN is blank, and 3.0 is '3', as a column of whole numbers with gaps."""
    if hasattr(values.type, "value_field"):
        raise GhostError(
            f"{path}: {column!r} holds lists, but must hold one word or number an image; "
            + SEVERAL_LABELS
        )
    try:
        missing = pc.is_null(values, nan_is_null=True)
        return pc.if_else(missing, "", values.cast(pa.string())).to_pylist()
    except pa.ArrowException as error:
        raise GhostError(
            f"{path}: {column!r} holds {values.type}, but must hold one word or number an image"
        ) from error
