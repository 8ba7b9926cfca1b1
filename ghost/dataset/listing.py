"""The pictures that an audit decodes: a row for each image of a data set, or for each box."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, islice

import numpy as np
import pyarrow as pa

from ghost.dataset.blocks import FILES_PER_BLOCK
from ghost.dataset.columns import NO_SPLIT
from ghost.dataset.model import OWN_COLUMNS, Dataset, cells_of, problems_of
from ghost.dataset.overlaps import overlap_groups
from ghost.dataset.tags import JOINER, NO_TAGS, Tagging, tags_in
from ghost.errors import GhostError
from ghost.images.crops import Crop
from ghost.images.intensity import IntensityRanges
from ghost.images.items import Block, Item

BOXES_A_BLOCK = 64  # at least; an image's boxes are never parted


@dataclass
class Listing:
    """Every row in the source's order, the unusable ones included. Decoding adds to `problems`."""

    ids: list[str]
    splits: list[str]
    labels: list[str]  # '' for none
    read: Callable[[], Iterable[Block]]  # the pictures of all rows, a few at a time
    items: Callable[[np.ndarray], Iterator[Item]]  # those of some rows, which must rise
    problems: dict[int, str] = field(default_factory=dict)  # why a row is left out
    unlabelled_rows: list[int] = field(default_factory=list)  # left out for that alone
    groups: list[str] | None = None
    together: list[str] | None = None
    files: list[str] | None = None  # where each image is a file of its own
    own_columns: pa.ChunkedArray | None = None  # a struct of those that no role takes
    answers: pa.ChunkedArray | None = None  # where several people have answered
    unknown_tags: list[str | None] | None = None  # in a set of tags, those left open, joined
    boxes: np.ndarray | None = None  # [rows, 4] as annotated, if the rows are boxes
    box_images: list[str] | None = None  # the id of each box's image
    intensity_ranges: IntensityRanges = field(default_factory=dict)  # known after a first pass

    def labels_of(self, row: int) -> list[str]:
        """Its class, or its tags."""
        return [self.labels[row]] if self.unknown_tags is None else tags_in(self.labels[row])

    def unlabelled(self) -> "Listing":
        """The rows that lack nothing but a label."""
        rows = np.array(self.unlabelled_rows, np.intp)

        def read() -> Iterator[Block]:
            items = self.items(rows)
            while block := list(islice(items, FILES_PER_BLOCK)):
                yield np.stack(block) if isinstance(block[0], np.ndarray) else block  # type: ignore[arg-type]

        return Listing(
            [self.ids[row] for row in rows],
            [self.splits[row] for row in rows],
            [""] * len(rows),
            read,
            lambda wanted: self.items(rows[wanted]),
            files=self.files and [self.files[row] for row in rows],
            intensity_ranges=self.intensity_ranges,
        )

    def blocks(self) -> Iterator[Block]:
        """The pictures, with None for a file that need not be opened."""
        start = 0
        for block in self.read():
            if isinstance(block, np.ndarray):
                yield block
            else:
                yield [None if row in self.problems else x for row, x in enumerate(block, start)]
            start += len(block)

    def content_fingerprint(self, block_digests: Iterable[bytes]) -> str:
        """Changes with the rows or their images, but not when the source is copied or touched."""
        digest = hashlib.sha256()
        for column in (self.ids, self.splits, self.labels):
            digest.update(json.dumps(column).encode())
        if self.unknown_tags is not None:
            digest.update(json.dumps(self.unknown_tags).encode())
        if self.answers is not None:
            digest.update(json.dumps(self.answers.to_pylist()).encode())
        for block_digest in block_digests:
            digest.update(block_digest)
        return digest.hexdigest()


def listing_of(data: Dataset) -> Listing:
    """The rows that an audit judges. In a set with no annotation at all, they are its images."""
    if data.is_by_masks or not len(data.annotations):
        return image_listing(data)
    if data.has_boxes:
        return _box_listing(data)
    if data.tagging:
        return _tag_listing(data, data.tagging)
    listing, problems = image_listing(data), problems_of(data.images)
    listing.labels = data.image_labels()
    listing.unlabelled_rows = [
        row for row, label in enumerate(listing.labels) if not label.strip() and row not in problems
    ]
    listing.problems |= dict.fromkeys(listing.unlabelled_rows, data.why_unlabelled)
    return listing


def image_listing(data: Dataset) -> Listing:
    """Every whole image, without its annotations."""
    images, splits = data.images, data.images["split"].to_pylist()
    unsplit = {row: "the split is blank" for row, split in enumerate(splits) if split == NO_SPLIT}
    return Listing(
        images["id"].to_pylist(),
        splits,
        [""] * len(images),
        data.read,
        data.items,
        unsplit | problems_of(images),
        groups=cells_of(images, "group"),
        together=cells_of(images, "together"),
        files=cells_of(images, "file"),
        own_columns=_own_columns(images),
        answers=images["answers"] if "answers" in images.column_names else None,
    )


def _own_columns(table: pa.Table) -> pa.ChunkedArray | None:
    return table[OWN_COLUMNS] if OWN_COLUMNS in table.column_names else None


def _tag_listing(data: Dataset, tagging: Tagging) -> Listing:
    """An image may have no tags, but a whole split without any has not been labelled."""
    for tag in (*data.annotations["label"].unique().to_pylist(), *(tagging.names or ())):
        if JOINER in tag or tag == NO_TAGS:
            raise GhostError(
                f"the tag {tag!r} must be renamed, since results join tags with {JOINER!r} and "
                f"write {NO_TAGS!r} for none"
            )
    listing = image_listing(data)
    listing.labels = data.image_labels()
    tagged = {split for split, tags in zip(listing.splits, tagging.of_images, strict=True) if tags}
    for row, (split, tags) in enumerate(zip(listing.splits, tagging.of_images, strict=True)):
        if tags is None or split not in tagged:
            reason = "its tags are unknown" if tags is None else f"no image of {split} has a tag"
            listing.problems.setdefault(row, reason)
    unknown = (tagging.unknown.get(row, ()) for row in range(len(listing.ids)))
    listing.unknown_tags = [JOINER.join(tags) or None for tags in unknown]
    return listing


def _box_listing(data: Dataset) -> Listing:
    annotations, image_of = data.annotations, data.annotated_rows
    images, ids = data.images.select(["problem"]).take(image_of), annotations["id"].to_pylist()
    boxes = annotations["box"].combine_chunks().flatten().to_numpy().reshape(-1, 4)
    sizes = [size and tuple(size) for size in data.images["stated_size"].to_pylist()]
    # By the name in the id, which two entries for one file share.
    names = pa.array([name.rpartition("#")[0] or name for name in ids]).dictionary_encode()
    overlapping = overlap_groups(names.indices.to_numpy(), boxes)

    def crops(rows: np.ndarray) -> Iterator[list[Item]]:
        """The boxes of each image in turn."""
        runs = groupby(rows.tolist(), image_of.__getitem__)
        for (image, run), whole in zip(runs, data.items(np.unique(image_of[rows])), strict=True):
            yield [Crop(whole, tuple(boxes[row].tolist()), sizes[image]) for row in run]

    def read() -> Iterator[Block]:
        by_image = crops(np.arange(len(ids)))
        for block in by_image:
            while len(block) < BOXES_A_BLOCK and (more := next(by_image, None)):
                block += more
            yield block

    def of_images(name: str) -> list[str] | None:
        """One string serves all the boxes of an image."""
        cells = cells_of(data.images, name)
        return cells and [cells[row] for row in image_of.tolist()]

    return Listing(
        ids,
        of_images("split") or [],
        annotations["label"].to_pylist(),
        read,
        lambda rows: (crop for run in crops(rows) for crop in run),
        problems_of(images) | problems_of(annotations),
        together=[ids[first] if first >= 0 else "" for first in overlapping.tolist()],
        files=of_images("file"),
        own_columns=_own_columns(annotations),
        boxes=boxes,
        box_images=of_images("id"),
    )
