"""Reads a written copy back, and compares it with what was meant."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ghost.dataset.edits import RowEdits
from ghost.dataset.masks import VOID, MaskSet
from ghost.dataset.model import Dataset, cells_of
from ghost.dataset.regions import decode_region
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
    row: int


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
            row,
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


def first_mask_difference(
    data: Dataset, edits: RowEdits, meant: list[Entry], copy: Dataset, found: list[Entry]
) -> str | None:
    """In words; None if each image has its old mask, byte for byte, or the repainted one."""
    if data.masks is None or (data.masks.are_outlines and not edits.repainted):
        return None
    if copy.masks is None:  # too few outlines may be left to count as a set of them
        return None if data.masks.are_outlines else "the copy has no masks"
    old, new, places = data.masks.digests(), copy.masks.digests(), defaultdict(list)
    for entry in found:
        places[entry.content, entry.split].append(entry.row)
    # A mask may also follow a change to a box.
    reboxed = set(data.annotated_rows[[*edits.relabelled, *edits.removed]].tolist())
    for entry in meant:
        rows = places[entry.content, entry.split]
        if entry.row in edits.repainted:
            copy.masks.read_as(data.masks)
            if not _is_repainted(data.masks, entry.row, edits, copy.masks, rows):
                return f"the mask of {entry.id} is not repainted as it should be"
        elif all(new[row] != old[entry.row] for row in rows) and not (
            data.has_boxes and entry.row in reboxed
        ):
            return f"{entry.id} has {'another' if any(new[row] for row in rows) else 'no'} mask"
    return None


def _is_repainted(
    masks: MaskSet, row: int, edits: RowEdits, copy: MaskSet, rows: list[int]
) -> bool:
    if (before := next(masks.read(np.array([row]))).pixels) is None:
        return False
    numbers = {name: number for number, name in enumerate(masks.reading().classes)}
    meant, painted = before.copy(), np.zeros(before.shape, bool)
    for edit in edits.repainted[row]:
        region = decode_region(edit.region, (before.shape[1], before.shape[0]))
        region &= edit.over_void | (before != VOID)
        meant[region], painted[region] = numbers.setdefault(edit.label, len(numbers)), True
    renumbered = np.array([*(numbers.get(name, VOID) for name in copy.reading().classes), VOID])
    return any(
        mask.pixels is not None and masks.agrees(row, meant, renumbered[mask.pixels], painted)
        for mask in copy.read(np.array(sorted(rows)))
    )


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
