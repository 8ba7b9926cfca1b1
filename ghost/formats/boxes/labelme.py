"""LabelMe: a JSON file for each image, with its shapes as points."""

import base64
import json
import math
import posixpath
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ghost.dataset.columns import ReadOptions, split_in
from ghost.formats.boxes.base import (
    FAULTS,
    Box,
    Form,
    Scene,
    SceneEdits,
    Shape,
    any_file_has,
    malformed,
    spread,
)
from ghost.formats.boxes.json_text import Members, bytes_of, text_of, value_of, with_values
from ghost.formats.boxes.moving import move_between_folders
from ghost.formats.boxes.pairing import (
    backgrounds,
    files_for,
    image_size,
    image_stems,
    pair_by_name,
    stem,
    without_suffix,
)
from ghost.formats.boxes.shapes import (
    Detail,
    around,
    centred,
    detail_of,
    edges_of,
    fitted,
    outline_of,
    tidy,
)
from ghost.formats.boxes.tracing import Traced
from ghost.formats.tree import Folder, Plan
from ghost.images.crops import Rectangle
from ghost.images.mask_files import read_mask

_KEYS = (b'"shapes"', b'"imagePath"')
_WITHOUT_AREA = ("point", "points", "line", "linestrip")


class LabelMe(Form):
    name, flag = "LabelMe", "labelme"
    draws_in_order = True

    @classmethod
    def find(cls, tree: Folder, files: list[str], options: ReadOptions) -> list[str]:
        names = [file for file in files if file.lower().endswith(".json")]
        # A set that is only classified by flags has no points.
        return names if any_file_has(tree, spread(names, 500), *_KEYS, b'"points"') else []

    def read(self) -> list[Scene]:
        scenes, cells, broken, stems = [], [], [], image_stems(self.images)
        for file, content in zip(self.files, self.tree.contents(self.files), strict=True):
            if not any(key in content for key in _KEYS) and stem(file) not in stems:
                continue
            try:
                record = value_of(text_of(content))
                boxes = [_box(key, shape, file) for key, shape in enumerate(record["shapes"])]
                size = float(record.get("imageWidth") or 0), float(record.get("imageHeight") or 0)
            except FAULTS as error:
                broken.append(Scene(file, "", file, problem=malformed(file, "", error)))
                continue
            home, written = posixpath.dirname(file), str(record.get("imagePath") or "")
            scenes.append(Scene("", split_in(home) or "", file, boxes, size, written_as=written))
            named = posixpath.normpath(posixpath.join(home, written.replace("\\", "/")))
            # The path inside is often that of the file before it was renamed.
            is_stale = not self.images.has(named) and (stem(file) in stems or not written)
            cells.append(without_suffix(file if is_stale else named))
        images = pair_by_name(self.images, cells, [scene.file for scene in scenes])
        for scene, image in zip(scenes, images, strict=True):
            scene.image = image
        self.files = [scene.file for scene in (*broken, *scenes)]
        unread = {stem(scene.file) for scene in broken}
        bare = [x for x in backgrounds(self.images, scenes, self.options) if stem(x) not in unread]
        scenes += [
            Scene(image, split_in(posixpath.dirname(image)) or "", file, size=(0, 0))
            for image, file in zip(bare, files_for(bare, scenes, ".json"), strict=True)
        ]
        return broken + scenes

    def shapes(self, scenes: list[Scene]) -> Iterator[dict[int, Shape]]:
        for scene, content in zip(scenes, self.own_contents(scenes), strict=True):
            shapes = value_of(text_of(content))["shapes"] if content else []
            yield {x.key: _shape(shapes[x.key], x.rectangle) for x in scene.boxes if not x.problem}

    def place(self, edits: list[SceneEdits]) -> None:
        move_between_folders(self, edits, must_move=True)

    def write(self, edits: list[SceneEdits], plan: Plan) -> None:
        for edit in edits:
            if not edit.is_dropped and (edit.changes_boxes or edit.written_as):
                plan[edit.file] = bytes_of(self._edited(edit))

    def _edited(self, edit: SceneEdits) -> str:
        if edit.scene.file in self.originals:
            record = Members(text_of(self.originals[edit.scene.file]))
        else:
            width, height = image_size(self.images, edit.scene.image)
            path = posixpath.relpath(f"/{edit.image}", posixpath.dirname(f"/{edit.file}"))
            empty: dict[str, Any] = {
                "version": "5.0.0",
                "flags": {},
                "shapes": [],
                "imagePath": path,
            }
            empty |= {"imageData": None, "imageHeight": height, "imageWidth": width}
            record = Members(json.dumps(empty, indent=2))
        shapes, texts = record.arrays["shapes"], []
        for box in edit.staying_boxes():
            values: dict[str, Any] = {}
            if box.key in edit.labels:
                values["label"] = edit.labels[box.key]
            if traced := edit.outlines.get(box.key):
                values |= _as_polygon(traced) | (
                    {"mask": None} if '"mask"' in shapes[box.key] else {}
                )
            elif box.key in edit.moved:
                values |= _moved(value_of(shapes[box.key]), box.rectangle, edit.moved[box.key])
            texts.append(with_values(shapes[box.key], values))
        for at, (label, added) in enumerate(edit.added):
            traced = edit.added_outlines.get(at)
            points = _as_polygon(traced) if traced else _as_rectangle(added)
            shape = {"label": label, **points, "group_id": None, "flags": {}}
            texts.append(json.dumps(shape))
        renamed = {"imagePath": json.dumps(edit.written_as)} if edit.written_as else {}
        return record.replaced({"shapes": shapes.holding(texts)} | renamed)


def _flat(shape: dict[str, Any]) -> list[float]:
    return [float(value) for x, y in shape["points"] for value in (x, y)]


def _box(key: int, shape: dict[str, Any], file: str) -> Box:
    try:
        if (kind := shape.get("shape_type")) in _WITHOUT_AREA:
            return Box(key, problem=f"a {kind}, and not a box")
        if not (label := str(shape["label"] or "").strip()):
            raise KeyError("label")
        points = _flat(shape)
        if kind != "circle":
            return Box(
                key,
                label,
                around(points),
                detail=Detail.OUTLINE if kind == "mask" else detail_of(points),
            )
        across = 2 * math.dist(points[:2], points[2:4])  # from its centre and a point on it
        return Box(key, label, centred(*points[:2], across, across))
    except FAULTS as error:
        return Box(key, problem=malformed(file, f", shape {key}", error))


def _shape(shape: dict[str, Any], box: Rectangle) -> Shape:
    if (kind := shape.get("shape_type")) == "mask":
        return partial(_pasted, shape, box)
    if kind == "circle":
        turns = np.linspace(0, 2 * np.pi, 64, endpoint=False)
        unit = np.stack([np.cos(turns), np.sin(turns)], axis=1).ravel().tolist()
        return [fitted(unit, (-1, -1, 2, 2), box)]
    return [points if len(points := _flat(shape)) > 4 else outline_of(box)]


def _pasted(shape: dict[str, Any], box: Rectangle, size: tuple[int, int]) -> np.ndarray:
    """A brushed shape is a PNG file of its box."""
    patch = read_mask(base64.b64decode(shape["mask"])).values > 0
    pixels, (left, top) = np.zeros(size[::-1], bool), map(int, box[:2])
    patch = patch[max(0, -top) :, max(0, -left) :]
    window = pixels[max(0, top) :, max(0, left) :][: patch.shape[0], : patch.shape[1]]
    window[:] = patch[: window.shape[0], : window.shape[1]]
    return pixels


def _as_polygon(traced: Traced) -> dict[str, Any]:
    return {"points": _pairs(tidy(traced.polygon)), "shape_type": "polygon"}


def _pairs(values: list[float]) -> list[list[float]]:
    return [values[at : at + 2] for at in range(0, len(values), 2)]


def _as_rectangle(box: Rectangle) -> dict[str, Any]:
    return {"points": _pairs(tidy(edges_of(box))), "shape_type": "rectangle"}


def _moved(shape: dict[str, Any], old: Rectangle, new: Rectangle) -> dict[str, Any]:
    """Neither a circle nor a mask can be stretched to a box, so they become one."""
    if shape.get("shape_type") in ("circle", "mask") or not (old[2] and old[3]):
        return _as_rectangle(new) | ({"mask": None} if "mask" in shape else {})
    return {"points": _pairs(tidy(fitted(_flat(shape), old, new)))}
