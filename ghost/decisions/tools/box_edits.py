"""What a labelling tool adds to decisions: boxes that are added or moved, and dropped images."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from ghost.dataset.edits import Add, DropImage, MoveBox
from ghost.dataset.model import Dataset
from ghost.decisions.names import Names
from ghost.decisions.tools.box_answers import Corrections, overlap, read_corrections
from ghost.decisions.tools.exports import is_from_a_tool
from ghost.files.csv_in import quoted
from ghost.formats.boxes.shapes import around, outline_of, rectangle, tidy
from ghost.images.codecs import own_limits
from ghost.images.crops import Rectangle
from ghost.images.pixels import whole_image
from ghost.log import log
from ghost.progress import counted
from ghost.results.store import Store

DrawnEdit = Add | MoveBox | DropImage
_AGREEMENT = 0.7  # the intersection over union from which two people have drawn the same box
# By EXIF orientation: whether an upright point's x and y are flipped before they are swapped back.
_FLIPS = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}


def drawn_edits(
    files: Sequence[Path], store: Store, data: Dataset, merged: Mapping[str, str]
) -> list[DrawnEdit]:
    """Those of all the files that tools exported. `merged` says where classes end up.

    An image on which people have drawn different things is left as it is, with a warning.
    """
    by_image = defaultdict(list)
    for file in filter(is_from_a_tool, dict.fromkeys(files)) if store.has_boxes else ():
        for answer in (read_corrections(file, store) or ([], []))[0]:
            if answer.exceeds_decisions:
                by_image[answer.image].append(answer)
    disputed = [
        x for x, drawings in by_image.items() if not all(_agree(drawings[0], a) for a in drawings)
    ]
    if disputed:
        log.warning(
            f"reviewers added or moved different boxes, so none of those is taken on "
            f"{counted(len(disputed), 'image')}: {quoted(disputed, 5)}"
        )
    rows = {image: row for row, image in enumerate(data.images["id"].to_pylist())}
    classes, edits = Names("class", store.classes), list[DrawnEdit]()
    for image, (answer, *_) in by_image.items():
        if image in disputed:
            continue
        if answer.is_dropped:
            edits.append(DropImage(image))
            continue
        views = [*answer.moved.values(), *(view for _, view in answer.added)]
        boxes = iter(_in_pixels(views, data, rows[image]))
        edits += [MoveBox(store.index["id"][row].as_py(), next(boxes)) for row in answer.moved]
        for label, _ in answer.added:
            name = classes.find(label, f"a box added to {answer.file}")
            edits.append(Add(image, merged.get(name, name), next(boxes)))
    return edits


def _agree(first: Corrections, second: Corrections) -> bool:
    drawn = [[*answer.moved.items(), *answer.added] for answer in (first, second)]
    return first.is_dropped == second.is_dropped and all(
        any(key == k and (view == v or overlap(view, v) >= _AGREEMENT) for k, v in others)
        for these, others in (drawn, drawn[::-1])
        for key, view in these
    )


def _in_pixels(views: list[Rectangle], data: Dataset, row: int) -> list[Rectangle]:
    """As the source has its boxes, which may be on the photograph before EXIF turns it."""
    with own_limits():
        image = whole_image(next(data.items(np.array([row]))), {})
    stated = tuple(data.images["stated_size"][row].as_py() or ())
    corners = np.array([outline_of(view) for view in views]).reshape(-1, 4, 2)
    if image.orientation in _FLIPS and stated == image.size[::-1] != image.size:
        corners = np.where(_FLIPS[image.orientation], 1 - corners, corners) * image.size
        corners = corners[..., ::-1]
    else:
        corners = corners * image.size
    return [rectangle(*np.round(around(points.ravel().tolist()), 2)) for points in corners]


def with_drawn_edits(changes: pa.Table, edits: Sequence[DrawnEdit]) -> pa.Table:
    """The log of changes, with a row for each of these. A box's new place is its `moved_to`."""
    rows = []
    for edit in edits:
        if isinstance(edit, DropImage):
            rows.append({"id": edit.image, "action": "drop"})
            continue
        place = {"moved_to": " ".join(map(str, tidy(edit.box or ())))}
        if isinstance(edit, Add):
            rows.append({"id": edit.image, "action": "add", "label": edit.label} | place)
        else:
            rows.append({"id": edit.annotation, "action": "move"} | place)
    more = pa.Table.from_pylist(
        [{"old_label": "", "reason": "tool"} | row for row in rows], changes.schema
    )
    return pa.concat_tables([changes, more])


def say_drawn_edits(edits: Sequence[DrawnEdit]) -> None:
    added, moved, dropped = (
        sum(isinstance(e, kind) for e in edits) for kind in (Add, MoveBox, DropImage)
    )
    if edits:
        log.info(
            f"Drawn in the labelling tool: {added:,} added and {moved:,} moved"
            + f"; {counted(dropped, 'whole image')} dropped" * bool(dropped)
        )
