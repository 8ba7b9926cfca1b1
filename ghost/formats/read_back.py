"""Reads a written copy back, and compares it with what was meant."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ghost.dataset.edits import RowEdits
from ghost.dataset.model import Dataset, cells_of
from ghost.dataset.tags import JOINER
from ghost.images.crops import Rectangle
from ghost.images.items import block_digest

# Some forms hold whole pixels, and some a few digits of a share.
_PIXELS_OFF, _SHARE_OFF = 1.01, 1e-3
_NO_CONTENT = block_digest([b""])


class Entry(NamedTuple):
    """An image as a reader sees it. Its id is for messages, since ids change in a copy."""

    id: str
    content: bytes  # a digest
    split: str
    annotations: list[tuple[str, Rectangle | None]]
    tolerance: float


def entries(data: Dataset, edits: RowEdits | None = None) -> list[Entry]:
    """The images that the set has once these edits are made. It reads each of them."""
    edits, table = edits or RowEdits(), data.annotations
    annotations: dict[int, list[tuple[str, Rectangle | None]]] = defaultdict(list)
    boxes = cells_of(table, "box")
    columns = (table[name].to_pylist() for name in ("image", "label", "problem"))
    for row, (image, label, problem) in enumerate(zip(*columns, strict=True)):
        label = edits.relabelled.get(row, label)
        if row not in edits.removed and not problem and label.strip():
            box = edits.moved_boxes.get(row) or (tuple(boxes[row]) if boxes else None)
            annotations[image].append((_in_order(label), box))
    for image, added in edits.added.items():
        annotations[image] += [(_in_order(edit.label), edit.box) for edit in added]
    ids, splits = (data.images[name].to_pylist() for name in ("id", "split"))
    sizes = cells_of(data.images, "stated_size")
    return [
        Entry(
            ids[row],
            content,
            edits.splits.get(row, splits[row]),
            sorted(set(annotations[row]) if data.tagging else annotations[row]),
            _PIXELS_OFF if sizes and sizes[row] else _SHARE_OFF,
        )
        for row, content in enumerate(_contents(data))
        if row not in edits.dropped and content != _NO_CONTENT
    ]


def _in_order(label: str) -> str:
    """One-hot columns give two labels in their own order."""
    return JOINER.join(sorted(label.split(JOINER)))


def _contents(data: Dataset) -> Iterator[bytes]:
    for block in (data.stored or data.read)():
        yield from (block_digest(block[row : row + 1]) for row in range(len(block)))


def first_difference(meant: list[Entry], found: list[Entry]) -> str | None:
    """In words; None if the same images have the same splits and annotations, in any order."""
    left = defaultdict(list)
    for entry in found:
        left[entry.content].append(entry)
    for entry in meant:
        same = left[entry.content]
        at = next((i for i in reversed(range(len(same))) if _agree(entry, same[i])), None)
        if at is None:
            actual = f"is {_described(same[0])}" if same else "is missing"
            return f"{entry.id} should be {_described(entry)}, but {actual}"
        same.pop(at)
    extra = next((entry for same in left.values() for entry in same), None)
    return extra and f"{extra.id} should not be there"


def _agree(meant: Entry, found: Entry) -> bool:
    if meant.split != found.split or len(meant.annotations) != len(found.annotations):
        return False
    if meant.annotations == found.annotations:
        return True
    left = list(found.annotations)
    for label, box in meant.annotations:
        gaps = [
            np.inf if other != label else np.abs(np.subtract(box or 0, its_box or 0)).max()
            for other, its_box in left
        ]
        if min(gaps) > meant.tolerance:
            return False
        left.pop(int(np.argmin(gaps)))
    return True


def _described(entry: Entry) -> str:
    named = [f"{label!r}" + f" at {box}" * bool(box) for label, box in entry.annotations]
    return f"in {entry.split} with {', '.join(named[:8]) or 'no label'}{'...' * (len(named) > 8)}"
