"""Between scenes and the rows of a Dataset's tables."""

from collections import Counter

import pyarrow as pa

from ghost.dataset.edits import RowEdits
from ghost.dataset.model import annotation_table
from ghost.errors import GhostError
from ghost.formats.boxes.base import Box, Scene, SceneEdits
from ghost.formats.boxes.tracing import Traced
from ghost.formats.walk import printable
from ghost.progress import counted


def _rows_of(scene: Scene) -> list[Box]:
    """A file that cannot be read counts as one box, so that it is reported."""
    return [Box(0, problem=scene.problem)] if scene.problem else scene.boxes


def annotations_of(scenes: list[Scene], marks_difficult: bool = False) -> pa.Table:
    counts, ids = Counter[str](), []
    for scene in scenes:
        name = printable(scene.image)
        for _ in _rows_of(scene):
            ids.append(name + f"#{counts[name]}" * (not scene.problem))
            counts[name] += 1
    boxes = [box for scene in scenes for box in _rows_of(scene)]
    return annotation_table(
        ids,
        [row for row, scene in enumerate(scenes) for _ in _rows_of(scene)],
        [box.label for box in boxes],
        {row: box.problem for row, box in enumerate(boxes) if box.problem},
        {"difficult": [str(int(box.is_difficult)) for box in boxes]} if marks_difficult else {},
        box=[box.rectangle for box in boxes],
    )


def described(form: str, scenes: list[Scene]) -> str:
    boxed = {scene.image for scene in scenes if _rows_of(scene)}
    bare = len({scene.image for scene in scenes} - boxed)
    return (
        f"boxes as {form}, on {counted(len(boxed), 'image')}"
        f"{f' ({bare:,} more have none)' * bool(bare)}. Each box counts as an image"
    )


def scene_edits(scenes: list[Scene], rows: RowEdits) -> list[SceneEdits]:
    """What becomes of each scene's boxes, and whether it is dropped."""
    edits = [SceneEdits.none_for(scene) for scene in scenes]
    owners = [(edit, box.key) for edit in edits for box in _rows_of(edit.scene)]
    sizes = {scenes[row]: size for row, size in rows.outline_sizes.items()}
    for row, label in rows.relabelled.items():
        owners[row][0].labels[owners[row][1]] = label
    for row, box in rows.moved_boxes.items():
        owners[row][0].moved[owners[row][1]] = box
    for row, region in rows.reshaped.items():
        owners[row][0].outlines[owners[row][1]] = Traced(region, sizes[owners[row][0].scene])
    for row in rows.removed:
        owners[row][0].removed.add(owners[row][1])
    for row, added in rows.added.items():
        if not all(add.box for add in added):
            raise GhostError(f"what is added to {added[0].image} needs a box")
        edits[row].added = [(add.label, add.box) for add in added if add.box]
        if size := rows.outline_sizes.get(row):
            outlined = ((at, add.region) for at, add in enumerate(added) if add.region)
            edits[row].added_outlines = {at: Traced(region, size) for at, region in outlined}
    for row in rows.dropped:
        edits[row].is_dropped = True
    return edits
