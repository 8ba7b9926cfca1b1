"""The changes that can be made to a data set. They name images and annotations by their ids."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from ghost.dataset.columns import SPLITS
from ghost.dataset.model import Dataset
from ghost.errors import GhostError
from ghost.images.codecs import own_limits
from ghost.images.crops import Rectangle
from ghost.images.mask_files import frame_of


@dataclass(frozen=True)
class Relabel:
    annotation: str
    label: str


@dataclass(frozen=True)
class Remove:
    """The annotation goes, and its image stays."""

    annotation: str


@dataclass(frozen=True)
class Add:
    """A label for an image that lacks it, a tag, or a box in pixels, as in the audit table.

    `region` is the object's outline, as in `Repaint`; a set of mere boxes has no use for it.
    `is_upright` says that the box lies on the upright image, even if the source's boxes lie on the
    photograph as it is stored.
    """

    image: str
    label: str
    box: Rectangle | None = None
    region: str | None = field(default=None, repr=False)
    is_upright: bool = field(default=False, repr=False)


@dataclass(frozen=True)
class MoveBox:
    annotation: str
    box: Rectangle
    is_upright: bool = field(default=False, repr=False)  # as in `Add`


@dataclass(frozen=True)
class Repaint:
    """A region of an image's mask becomes this class. In a set of outlines, those change."""

    image: str
    label: str
    region: str = field(repr=False)  # COCO's compressed run lengths, over the upright image
    over_void: bool = False  # whether its void pixels are painted too


@dataclass(frozen=True)
class DropImage:
    """The image goes, with all its annotations."""

    image: str


@dataclass(frozen=True)
class MoveToSplit:
    image: str
    split: str  # train, val or test


Edit = Relabel | Remove | Add | MoveBox | Repaint | DropImage | MoveToSplit


@dataclass
class RowEdits:
    """Edits by the rows of a Dataset's tables, as a writer needs them.

    Boxes are in the source's own units. A dropped image and its annotations have no other edit.
    """

    relabelled: dict[int, str] = field(default_factory=dict)  # by annotation
    removed: set[int] = field(default_factory=set)  # annotations
    moved_boxes: dict[int, Rectangle] = field(default_factory=dict)  # by annotation
    added: dict[int, list[Add]] = field(default_factory=dict)  # by image
    repainted: dict[int, list[Repaint]] = field(default_factory=dict)  # by image, in their order
    reshaped: dict[int, str] = field(default_factory=dict)  # annotations' new outlines, as regions
    outline_sizes: dict[int, tuple[int, int]] = field(default_factory=dict)  # by image, of those
    dropped: set[int] = field(default_factory=set)  # images
    splits: dict[int, str] = field(default_factory=dict)  # by image, for those that move

    def image_labels(self, data: Dataset) -> dict[int, str]:
        """In a set of classes, the new class of each image that gets one."""
        images = data.annotated_rows
        relabelled = {int(images[row]): label for row, label in self.relabelled.items()}
        return relabelled | {row: added[-1].label for row, added in self.added.items()}

    def image_tags(self, data: Dataset) -> dict[int, list[str]]:
        """In a set of tags, all the tags of each image that gains or loses one, in their order."""
        images = data.annotated_rows
        edited = {*self.added, *images[[*self.relabelled, *self.removed]].tolist()}
        tags: dict[int, list[str]] = {image: [] for image in sorted(edited)}
        rows = np.flatnonzero(np.isin(images, list(edited)))
        for row, tag in zip(rows.tolist(), data.annotations["label"].take(rows), strict=True):
            if row not in self.removed:
                tags[images[row]].append(self.relabelled.get(row, tag.as_py()))
        for image, added in self.added.items():
            tags[image] += [edit.label for edit in added]
        return {image: list(dict.fromkeys(its)) for image, its in tags.items()}


def by_row(data: Dataset, edits: Iterable[Edit]) -> RowEdits:
    """Find each edit's rows. An id that a source lists twice is edited in both places."""
    edits, found = list(edits), RowEdits()
    images = _rows_of(data.images, {getattr(edit, "image", None) for edit in edits})
    annotations = _rows_of(data.annotations, {getattr(e, "annotation", None) for e in edits})
    image_of, splits = data.annotated_rows, data.images["split"].to_pylist()
    for edit in edits:
        if isinstance(edit, DropImage):
            found.dropped.update(images[edit.image])
        elif isinstance(edit, Remove):
            found.removed.update(annotations[edit.annotation])
    found.removed = {row for row in found.removed if image_of[row] not in found.dropped}
    for edit in edits:
        if isinstance(edit, Relabel | MoveBox):
            for row in annotations[edit.annotation]:
                if row in found.removed or image_of[row] in found.dropped:
                    continue
                if isinstance(edit, Relabel):
                    found.relabelled[row] = edit.label
                else:
                    found.moved_boxes[row] = _in_own_units(data, int(image_of[row]), edit)
        elif isinstance(edit, Add | Repaint | MoveToSplit):
            for row in (row for row in images[edit.image] if row not in found.dropped):
                if isinstance(edit, Add):
                    box = edit.box and _in_own_units(data, row, edit)
                    found.added.setdefault(row, []).append(replace(edit, box=box))
                elif isinstance(edit, Repaint):
                    if data.masks is None:
                        raise GhostError(f"{edit.image} has no audited mask to repaint")
                    found.repainted.setdefault(row, []).append(edit)
                elif edit.split not in SPLITS:
                    raise GhostError(f"a split is train, val or test, not {edit.split!r}")
                elif edit.split != splits[row]:
                    found.splits[row] = edit.split
    return found


def _rows_of(table: pa.Table, wanted: set[str | None]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, name in enumerate(table["id"].to_pylist()):
        if name in wanted:
            rows[name].append(row)
    if unknown := sorted(filter(None, wanted - rows.keys())):
        raise GhostError(f"the source has no {unknown[0]!r} to edit")
    return rows


def _in_own_units(data: Dataset, image: int, edit: Add | MoveBox) -> Rectangle:
    name, box = data.images["id"][image], edit.box
    if not data.has_boxes or box is None:
        raise GhostError(f"{name} cannot be given a box in a set that has none")
    stated = data.images["stated_size"][image].as_py()
    if stated and not edit.is_upright:
        return box
    with own_limits():
        frame = frame_of(next(data.items(np.array([image]))))
    if frame is None:
        raise GhostError(f"cannot place a box on {name}, since the image cannot be read")
    (x, y, width, height), (across, down) = box, frame.size
    if not stated:
        return x / across, y / down, width / across, height / down
    if turn := frame.turn_from(stated):
        x = across - x - width if turn in (6, 7) else x
        y = down - y - height if turn in (7, 8) else y
        return y, x, height, width
    return box
