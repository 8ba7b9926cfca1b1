"""The masks of an audit's images, as class numbers on the upright image."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.dataset.masks import Mask, MaskSet
from ghost.files.arrow import arrow_writer, read_arrow, write_arrow
from ghost.images.mask_files import runs
from ghost.progress import Progress
from ghost.results import layout
from ghost.results.store import Store

_SCHEMA = pa.schema(
    {
        "file": pa.string(),
        "problem": pa.string(),
        "remark": pa.string(),
        "width": pa.int32(),
        "height": pa.int32(),
        "runs": pa.int64(),
        "packed": pa.binary(),  # the int32 lengths and then the int16 classes of its runs, in zstd
        "present": pa.list_(pa.int16()),  # the classes that it has, with -1 for void
        "pixels": pa.list_(pa.int64()),  # of each of those
    }
)
_ROWS_A_BATCH = 64


@dataclass(frozen=True)
class Masks:
    """Row i belongs to row i of `store.images_store`. The file is mapped, not loaded."""

    table: pa.Table
    notes: dict[str, Any]

    @classmethod
    def of(cls, store: Store) -> "Masks | None":
        """Return the masks that the audit judges, or None if it judges none."""
        path = store.folder / layout.MASKS
        found = cls(*read_arrow(path)) if store.has_masks or path.exists() else None
        return found if found is not None and len(found) else None

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, row: int) -> np.ndarray | None:
        """Return int16 [height, width] places in `classes`, with -1 for void; or None."""
        cell = self.table.slice(int(row), 1).select(["packed", "runs", "width", "height"])
        packed, count, width, height = (column[0].as_py() for column in cell.columns)
        if packed is None:
            return None
        plain = pa.decompress(packed, 6 * count, "zstd")
        lengths, classes = (
            np.frombuffer(plain, "<i4", count),
            np.frombuffer(plain, "<i2", -1, 4 * count),
        )
        return np.repeat(classes, lengths).reshape(height, width)

    @property
    def classes(self) -> list[str]:
        """All that the source names, so some may have no pixels."""
        return self.notes["classes"]

    @property
    def background(self) -> int | None:
        """The class that stands for no object, if its name or the form says so."""
        return self.notes["background"]

    @property
    def are_outlines(self) -> bool:
        """Whether they are drawn from objects' polygons or run lengths, on class 0."""
        return self.notes["are_outlines"]

    @property
    def description(self) -> str:
        """How the values were read, in words."""
        return self.notes["description"]

    @property
    def fingerprint(self) -> str:
        return self.notes["fingerprint"]

    @cached_property
    def usable(self) -> np.ndarray:
        """Whether each row has a mask. In a split without masks, lacking one is no problem."""
        return self.table["packed"].is_valid().to_numpy()

    @cached_property
    def problems(self) -> list[str | None]:
        """Each row's `no_mask`, `mask_size` or `unknown_colours`. The last two may be usable."""
        return self.table["problem"].to_pylist()

    @cached_property
    def remarks(self) -> list[str | None]:
        """A sentence for each problem."""
        return self.table["remark"].to_pylist()

    @cached_property
    def files(self) -> list[str | None]:
        """The file of the source that holds each row's mask."""
        return self.table["file"].to_pylist()

    @property
    def counts(self) -> np.ndarray:
        """[rows, classes]: how many pixels each class has."""
        return self._counts[:, :-1]

    @property
    def void_counts(self) -> np.ndarray:
        return self._counts[:, -1]

    @cached_property
    def _counts(self) -> np.ndarray:
        counts = np.zeros((len(self), len(self.classes) + 1), np.int64)
        present, pixels = (self.table[name].combine_chunks() for name in ("present", "pixels"))
        rows = pc.list_parent_indices(present).to_numpy()
        counts[rows, present.flatten().to_numpy()] = pixels.flatten().to_numpy()
        return counts


def masks_fingerprint(masks: MaskSet) -> str:
    """Return what changes when a mask does, but not when the source is copied or touched."""
    digest = hashlib.sha256()
    for part in masks.fingerprint_parts():
        digest.update(part + b"\0")
    return digest.hexdigest()


def write_masks(folder: Path, masks: MaskSet | None, rows: np.ndarray, cores: int) -> None:
    """Store the masks of these rising rows of a source's images, a few at a time."""
    if masks is None:
        write_arrow(folder / layout.MASKS, _SCHEMA.empty_table(), classes=[], settings={})
        return
    reading, names, done = masks.reading(cores), masks.names(), 0
    notes: dict[str, Any] = {
        "classes": reading.classes,
        "settings": {},
        "background": reading.background,
        "description": reading.description,
        "are_outlines": masks.are_outlines,
    }
    progress = Progress("Storing the masks", lambda: done / len(rows))
    records: Iterator[dict[str, Any]] = (
        _record(mask) | {"file": names[row] or None}
        for row, mask in zip(rows.tolist(), masks.read(rows, cores), strict=True)
    )
    fingerprint = masks_fingerprint(masks)
    with arrow_writer(folder / layout.MASKS, _SCHEMA, fingerprint=fingerprint, **notes) as writer:
        while batch := list(islice(records, _ROWS_A_BATCH)):
            writer.write_batch(pa.RecordBatch.from_pylist(batch, _SCHEMA))
            done += len(batch)
            progress()


def _record(mask: Mask) -> dict[str, Any]:
    record: dict[str, Any] = {"problem": mask.problem, "remark": mask.remark}
    if mask.pixels is None:
        return record | {"present": [], "pixels": []}
    classes, lengths = runs(mask.pixels)
    counts = np.bincount(classes.astype(np.intp) + 1, lengths).astype(np.int64)
    plain = lengths.astype("<i4").tobytes() + classes.astype("<i2").tobytes()
    return record | {
        "width": mask.pixels.shape[1],
        "height": mask.pixels.shape[0],
        "runs": len(classes),
        "packed": pa.compress(plain, "zstd", asbytes=True),
        "present": (np.flatnonzero(counts) - 1).tolist(),
        "pixels": counts[counts > 0].tolist(),
    }
