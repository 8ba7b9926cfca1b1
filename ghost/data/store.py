"""The decoded images of an audit, and what is known about each."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.files import layout
from ghost.files.arrow import read_arrow
from ghost.files.matrix import read_matrix

INDEX_SCHEMA = pa.schema(
    [
        ("id", pa.string()),
        ("split", pa.string()),
        ("index", pa.int64()),  # position in its split of the source, skipped rows included
        ("row", pa.int64()),  # position in the whole source, skipped rows included
        ("label", pa.string()),
        ("group", pa.string()),  # null without a group column, or where it is blank
        ("width", pa.int32()),  # of the upright original
        ("height", pa.int32()),
        ("digest", pa.uint64()),  # of the stored pixels
    ]
)


@dataclass(frozen=True)
class Store:
    """Row i of `index` describes `images[i]`."""

    folder: Path
    index: pa.Table
    notes: dict[str, Any]

    @classmethod
    def open(cls, folder: Path) -> "Store":
        return cls(folder, *read_arrow(folder / layout.INDEX))

    def __len__(self) -> int:
        return len(self.index)

    @property
    def classes(self) -> list[str]:
        return self.notes["classes"]

    @cached_property
    def images(self) -> np.ndarray:
        """uint8 [rows, side, side, 1 or 3], memory-mapped."""
        return read_matrix(self.folder / layout.IMAGES)

    @cached_property
    def labels(self) -> np.ndarray:
        """Each row's position in `classes`."""
        return class_numbers(self.index["label"], self.classes)

    @cached_property
    def is_train(self) -> np.ndarray:
        return pc.equal(self.index["split"], "train").to_numpy()

    @cached_property
    def digests(self) -> np.ndarray:
        return self.index["digest"].to_numpy()


def class_numbers(names: pa.ChunkedArray, classes: list[str]) -> np.ndarray:
    """Positions in `classes`, with -1 for a null."""
    return pc.index_in(names, pa.array(classes)).fill_null(-1).to_numpy().astype(np.int64)
