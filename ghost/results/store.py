"""The decoded images of an audit, and what is known about each."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypedDict, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.checks.pictures import Pictures
from ghost.errors import GhostError
from ghost.files.arrow import read_arrow
from ghost.files.cache import joint_keys
from ghost.files.matrix import read_matrix
from ghost.images.intensity import IntensityRanges
from ghost.images.squares import expanded
from ghost.results import layout
from ghost.results.migrate import read_upgraded
from ghost.tasks import task_of
from ghost.tasks.base import Task

WHOLE_IMAGES = layout.WORK / "whole_images"  # a store like the audit's own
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
        ("full_digest", pa.uint64()),  # of the pixels before they were shrunk
    ]
)


class SourceNotes(TypedDict):
    location: str
    options: dict[str, Any]  # the fields of ReadOptions
    fingerprint: str  # of its content


class StoreNotes(TypedDict):
    name: str
    classes: list[str]
    numbered_classes: list[str] | None  # what the source's label numbers stand for
    holds_two_labels: bool  # whether a set of classes could be given a second one on an image
    settings: dict[str, Any]
    source: SourceNotes
    skipped: int
    warnings: list[str]
    picture_side: int
    has_full_digests: bool
    intensity_ranges: IntensityRanges
    unlabelled: str | None  # the key of the store of unlabelled images, if there is one
    whole_images: str | None  # that of the store of whole images, where the rows are boxes


@dataclass(frozen=True)
class Store:
    """Row i of `index` describes `images[i]`."""

    folder: Path
    index: pa.Table
    notes: StoreNotes

    @classmethod
    def open(cls, folder: Path) -> "Store":
        index, notes = read_upgraded(folder, layout.INDEX)
        return cls(folder, index, cast(StoreNotes, notes))

    def __len__(self) -> int:
        return len(self.index)

    @property
    def classes(self) -> list[str]:
        return self.notes["classes"]

    @cached_property
    def images(self) -> np.ndarray:
        """uint8 [rows, side, side, 1 or 3], memory-mapped."""
        return read_matrix(self.folder / layout.IMAGES)

    def pictures(self, rows: np.ndarray) -> np.ndarray:
        """The images for people to look at. A large set keeps them compressed, beside tiny ones."""
        if self._compressed is None:
            return self.images[rows]
        side, channels = self.picture_side, self.images.shape[3]
        pictures = np.empty((len(rows), side, side, channels), np.uint8)
        for picture, row in zip(pictures, rows.tolist(), strict=True):
            picture[:] = expanded(self._compressed[row].as_py(), side)[..., :channels]
        return pictures

    def for_checks(self) -> Pictures:
        return Pictures(
            self.images, self.pictures, self.picture_side, self.digests, self.picture_keys
        )

    @cached_property
    def picture_keys(self) -> np.ndarray:
        """For the cache: equal where both the original and the stored pixels are."""
        return joint_keys(self.digests, self.full_digests)

    @property
    def sizes(self) -> np.ndarray:
        """[rows, 2]: the originals' widths and heights."""
        return np.stack([self.index[name].to_numpy() for name in ("width", "height")], axis=1)

    @property
    def together(self) -> pa.ChunkedArray:
        """Null without a together column, or where it is blank."""
        has_it = "together" in self.index.column_names
        return (
            self.index["together"]
            if has_it
            else pa.chunked_array([pa.nulls(len(self), pa.string())])
        )

    @cached_property
    def _compressed(self) -> pa.ChunkedArray | None:
        if self.picture_side <= self.images.shape[1]:
            return None
        return read_arrow(self.folder / layout.PICTURES)[0]["jpeg"]

    @cached_property
    def audit_id(self) -> str:
        """Identifies the ids, pictures and labels. A result with another is about other rows."""
        digest = hashlib.sha256(self.digests.tobytes() + self.labels.tobytes())
        digest.update(json.dumps([self.classes, self.index["id"].to_pylist()]).encode())
        if self.has_tags:
            digest.update(
                json.dumps(self.index.select(["label", "unknown_tags"]).to_pydict()).encode()
            )
        return digest.hexdigest()[:16]

    @cached_property
    def labels(self) -> np.ndarray:
        """Each row's position in `classes`; -1 for an image with several tags or none."""
        return class_numbers(self.index["label"], self.classes)

    @cached_property
    def is_train(self) -> np.ndarray:
        return pc.equal(self.index["split"], "train").to_numpy()

    @cached_property
    def digests(self) -> np.ndarray:
        return self.index["digest"].to_numpy()

    @cached_property
    def has_numbered_ids(self) -> bool:
        """Whether ids pass to other rows when one is dropped, as `<split>/<index>` does."""
        numbered = pc.binary_join_element_wise(
            self.index["split"], self.index["index"].cast(pa.string()), "/"
        )
        return self.has_boxes or numbered.equals(self.index["id"])

    @property
    def task(self) -> Task:
        return task_of(self.index)

    @property
    def has_boxes(self) -> bool:
        return "box" in self.index.column_names

    @property
    def has_masks(self) -> bool:
        """If so, the masks alone are audited: `classes` are theirs, and no row has a label."""
        return "mask" in self.index.column_names

    @property
    def has_tags(self) -> bool:
        """If so, `classes` are the tags, and a row's label is all of its tags as one text."""
        return "unknown_tags" in self.index.column_names

    @cached_property
    def images_store(self) -> "Store":
        """Every whole image, with or without a box. For a set of classes, this very store."""
        if not self.has_boxes:
            return self
        if not self.notes["whole_images"]:
            raise GhostError(f"an earlier release decoded {self.folder}; audit the source again")
        return Store.open(self.folder / WHOLE_IMAGES)

    @cached_property
    def image_rows(self) -> np.ndarray:
        """For each row, that of its image in `images_store`."""
        if not self.has_boxes:
            return np.arange(len(self))
        return class_numbers(self.index["image"], self.images_store.index["id"].combine_chunks())

    @cached_property
    def scenes(self) -> np.ndarray:
        """For each box, a number for its image."""
        return class_numbers(self.index["image"], self.index["image"].unique())

    @property
    def has_full_digests(self) -> bool:
        """Whether `full_digests` are of the originals, and so mean the same in other audits."""
        return self.notes["has_full_digests"]

    @cached_property
    def full_digests(self) -> np.ndarray:
        return self.index["full_digest"].to_numpy()

    @property
    def intensity_ranges(self) -> IntensityRanges:
        return self.notes["intensity_ranges"]

    @property
    def picture_side(self) -> int:
        return self.notes["picture_side"]


def class_numbers(names: pa.ChunkedArray, classes: list[str] | pa.Array) -> np.ndarray:
    """Positions in `classes`, with -1 for a null."""
    return (
        pc.index_in(names, pa.array(classes, pa.string())).fill_null(-1).to_numpy().astype(np.int64)
    )
