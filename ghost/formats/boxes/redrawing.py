"""Turns a repainted region into outlines that are relabelled, removed, reshaped or added."""

from dataclasses import dataclass, replace

import numpy as np

from ghost.dataset.edits import Add, Repaint, RowEdits
from ghost.dataset.masks import BACKGROUND, VOID
from ghost.dataset.model import Dataset
from ghost.dataset.regions import decode_region, encode_region
from ghost.errors import GhostError
from ghost.formats.boxes.base import Scene
from ghost.formats.boxes.outlines import Drawn, Outlines
from ghost.formats.boxes.tracing import Traced
from ghost.images.crops import Rectangle
from ghost.images.mask_files import Frame, upright

_WHOLE = 0.7  # of an object's pixels in the region, for the edit to be about all of it
_GRAZED = 0.02  # of the region and of the object; less is only the region's rough edge
_ATTACHED = 0.25  # of a region's rim on one object of its class, for it to be the rest of that


@dataclass(eq=False)
class _Object:
    row: int | None  # of its annotation; None if it is new
    label: str
    region: str
    is_reshaped: bool = False


def with_outline_edits(data: Dataset, masks: Outlines, edits: RowEdits) -> RowEdits:
    """Return the edits, with each repaint and each added region as changes to annotations.

    Their regions then lie on the image as its annotations see it, and their boxes fit them.
    """
    edits = replace(
        edits,
        relabelled=dict(edits.relabelled),
        removed=set(edits.removed),
        moved_boxes=dict(edits.moved_boxes),
        added={row: list(added) for row, added in edits.added.items()},
        reshaped={},
    )
    outlined = [row for row, added in edits.added.items() if any(add.region for add in added)]
    rows = np.array(sorted({*edits.repainted, *outlined}), np.intp)
    firsts = np.searchsorted(data.annotated_rows, rows).tolist()
    for row, first, (frame, drawn) in zip(rows.tolist(), firsts, masks.objects(rows), strict=True):
        scene, name = masks.scenes[row], data.images["id"][row].as_py()
        if frame is None:
            raise GhostError(f"cannot draw an outline on {name}, since the image cannot be read")
        places = {box.key: first + at for at, box in enumerate(scene.boxes)}
        objects = [
            _Object(at, edits.relabelled.get(at, x.box.label), _region(x, frame))
            for x in drawn
            if not x.is_void and (at := places[x.box.key]) not in edits.removed
        ]
        before, added = {x: x.label for x in objects}, edits.added.get(row, [])
        objects += [_Object(None, add.label, add.region) for add in added if add.region]
        void = masks.painted(drawn, frame.size) == VOID
        for edit in edits.repainted.get(row, ()):
            _repaint(objects, edit, decode_region(edit.region, frame.size), void, frame)
        edits.removed |= {x.row for x in before if x not in objects and x.row is not None}
        edits.added[row] = [add for add in added if not add.region]
        for found in objects:
            if found.row is not None and found.label != before[found]:
                edits.relabelled[found.row] = found.label
            if found.row is not None and not found.is_reshaped:
                continue
            traced, box = _traced(found.region, scene, frame, name)
            if found.row is None:
                edits.added[row].append(Add(name, found.label, box, traced.region))
            else:
                edits.reshaped[found.row], edits.moved_boxes[found.row] = traced.region, box
        edits.outline_sizes[row] = frame.size[::-1] if frame.turn_from(scene.size) else frame.size
    for gone in edits.removed:
        edits.relabelled.pop(gone, None)
        edits.moved_boxes.pop(gone, None)
    return edits


def _region(drawn: Drawn, frame: Frame) -> str:
    pixels = np.zeros(frame.size[::-1], bool)
    pixels[drawn.window] = drawn.pixels
    return encode_region(pixels)


def _traced(region: str, scene: Scene, frame: Frame, name: str) -> tuple[Traced, Rectangle]:
    """The outline, and its box in the source's own units."""
    turn, pixels = frame.turn_from(scene.size), decode_region(region, frame.size)
    if not pixels.any():
        raise GhostError(f"an outline that is added to {name} has no pixels")
    stored = np.zeros(frame.size if turn else frame.size[::-1], bool)
    upright(stored, turn)[:] = pixels
    traced = Traced.of(stored)
    x, y, width, height = np.divide(traced.box, 1 if scene.size else traced.size * 2).tolist()
    return traced, (x, y, width, height)


def _repaint(
    objects: list[_Object], edit: Repaint, region: np.ndarray, void: np.ndarray, frame: Frame
) -> None:
    region = region if edit.over_void else region & ~void
    is_erasing, area = edit.label == BACKGROUND, region.sum()
    rest, covered, is_relabelled = region.copy(), np.zeros_like(region), False
    for found in objects[::-1]:
        pixels = decode_region(found.region, frame.size)
        seen = pixels if is_erasing else pixels & ~covered
        covered |= pixels
        if found.label == edit.label:
            rest &= ~seen
        elif (overlap := (seen & region).sum()) and overlap >= _WHOLE * seen.sum():
            found.label, is_relabelled = edit.label, True
            rest &= ~pixels
            if is_erasing:
                objects.remove(found)
        elif overlap > _GRAZED * min(area, seen.sum()):
            found.region, found.is_reshaped = encode_region(pixels & ~region), True
    if is_erasing or rest.sum() <= (0.5 if is_relabelled else _GRAZED) * area:
        return
    if owner := _attached_to([x for x in objects if x.label == edit.label], rest, frame):
        owner.region = encode_region(decode_region(owner.region, frame.size) | rest)
        owner.is_reshaped = True
    else:
        objects.append(_Object(None, edit.label, encode_region(rest)))


def _attached_to(objects: list[_Object], region: np.ndarray, frame: Frame) -> _Object | None:
    """The larger object that the region is a missing part of. One that only touches is none."""
    from scipy.ndimage import binary_dilation

    rim = binary_dilation(region) & ~region
    for found in objects:
        pixels = decode_region(found.region, frame.size)
        if (pixels & rim).sum() >= _ATTACHED * rim.sum() and pixels.sum() > region.sum():
            return found
    return None
