"""A COCO file as it is being edited."""

import json
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any

from ghost.errors import GhostError
from ghost.formats.boxes.base import FAULTS, Box, Scene, SceneEdits
from ghost.formats.boxes.coco_shapes import outline_values, stretched
from ghost.formats.boxes.json_text import (
    Members,
    bytes_of,
    value_of,
    with_values,
)
from ghost.formats.boxes.shapes import outline_of, tidy
from ghost.images.crops import Rectangle
from ghost.images.limits import Unreadable

_ENTRIES_TO_INSPECT = 100


def id_key(value: Any) -> str:
    """The same for 7, 7.0 and '7'."""
    return str(int(value) if type(value) is float and value.is_integer() else value)


class _Ids:
    """The ids that a file's images, annotations or categories have taken."""

    def __init__(self, taken: Iterable[Any]) -> None:
        self.taken = set(map(id_key, taken))
        self.highest = max((int(n) for n in self.taken if n.isdecimal() and len(n) < 19), default=0)

    def claim(self, wanted: Any = None) -> Any:
        """That id if it is free, and else a new one."""
        while wanted is None or id_key(wanted) in self.taken:
            wanted = self.highest = self.highest + 1
        self.taken.add(id_key(wanted))
        return wanted


class Draft:
    """A file as it is being edited. A new one has only the header of the file that it is like."""

    def __init__(
        self, like: Members, keeps_all: bool, category_ids: dict[str, Any], used: Counter[str]
    ) -> None:
        self.like, self.usual_ids = like, category_ids
        self.images = dict(_by_id(like)) if keeps_all else {}
        self.annotations: list[str | None] = list(like.arrays["annotations"]) if keeps_all else []
        self.categories = list(like.arrays["categories"])
        # Roboflow lists a parent category, which no box has, and which may share a class's name.
        entries = sorted(
            map(value_of, self.categories), key=lambda entry: used[id_key(entry["id"])]
        )
        self.numbers = {str(entry["name"]): entry["id"] for entry in entries}
        self.category_ids = _Ids(entry["id"] for entry in entries)
        self.image_ids = _Ids(self.images)
        self._annotation_ids: _Ids | None = None
        self._arrivals: dict[int, dict[str, str]] = {}

    @property
    def annotation_ids(self) -> _Ids:
        """Only a file that gains annotations needs this pass over them."""
        if self._annotation_ids is None:
            entries = (value_of(text) for text in self.annotations if text)
            self._annotation_ids = _Ids(e.get("id") for e in entries if isinstance(e, dict))
        return self._annotation_ids

    @cached_property
    def usual_segmentation(self) -> Any:
        """That of one of the first annotations, which an added one is like; a polygon if any is."""
        entries = map(value_of, islice(self.like.arrays["annotations"], _ENTRIES_TO_INSPECT))
        found = [
            x["segmentation"] for x in entries if isinstance(x, dict) and x.get("segmentation")
        ]
        return min(found, key=lambda segmentation: isinstance(segmentation, dict), default=None)

    def take_out(self, scene: Scene) -> None:
        self.images.pop(str(scene.key), None)
        for box in scene.boxes:
            self.annotations[box.key] = None

    def change(self, edit: SceneEdits) -> None:
        key = str(edit.scene.key)
        for box in edit.scene.boxes:
            text = str(self.annotations[box.key])
            is_removed = box.key in edit.removed
            self.annotations[box.key] = None if is_removed else self._edited(text, box, edit, {})
        if edit.written_as:
            self.images[key] = with_values(self.images[key], {"file_name": edit.written_as})
        if edit.added:
            self._add_boxes(edit, value_of(self.images[key])["id"])

    def bring_in(self, edit: SceneEdits, source: Members) -> None:
        if id(source) not in self._arrivals:
            self._arrivals[id(source)] = dict(_by_id(source))
        text = self._arrivals[id(source)][str(edit.scene.key)]
        image = self.image_ids.claim(value_of(text)["id"])
        name = {"file_name": edit.written_as} if edit.written_as else {}
        self.images[id_key(image)] = with_values(text, {"id": image} | name)
        for box in edit.staying_boxes():
            text = source.arrays["annotations"][box.key]
            values = {"image_id": image, "id": self.annotation_ids.claim(value_of(text).get("id"))}
            if box.label != "?":
                values["category_id"] = self._category(box.label)
            self.annotations.append(self._edited(text, box, edit, values))
        self._add_boxes(edit, image)

    def _edited(self, text: str, box: Box, edit: SceneEdits, values: dict[str, Any]) -> str:
        if box.key in edit.labels:
            values["category_id"] = self._category(edit.labels[box.key])
        if traced := edit.outlines.get(box.key):
            values |= outline_values(traced, value_of(text).get("segmentation"))
        elif box.key in edit.moved:
            values |= _moved(value_of(text), box.rectangle, edit.moved[box.key])
        return with_values(text, values)

    def _add_boxes(self, edit: SceneEdits, image: Any) -> None:
        for at, (label, box) in enumerate(edit.added):
            entry = {"id": self.annotation_ids.claim(), "image_id": image}
            entry |= {"category_id": self._category(label), "bbox": tidy(box)}
            entry |= {"area": tidy([box[2] * box[3]])[0], "iscrowd": 0}
            entry["segmentation"] = [tidy(outline_of(box))] * bool(self.usual_segmentation)
            if traced := edit.added_outlines.get(at):
                entry |= outline_values(traced, self.usual_segmentation)
            self.annotations.append(json.dumps(entry))

    def _category(self, label: str) -> Any:
        if label not in self.numbers:
            self.numbers[label] = self.category_ids.claim(self.usual_ids.get(label))
            self.categories.append(json.dumps({"id": self.numbers[label], "name": label}))
        return self.numbers[label]

    def content(self) -> bytes:
        items = {
            "images": list(self.images.values()),
            "annotations": [text for text in self.annotations if text],
            "categories": self.categories,
        }
        arrays = {key: self.like.arrays[key].holding(texts) for key, texts in items.items()}
        return bytes_of(self.like.replaced(arrays))


def _by_id(file: Members) -> Iterable[tuple[str, str]]:
    for place, text in enumerate(file.arrays["images"]):
        yield id_key(value_of(text).get("id", f"no id at {place}")), text


def _moved(entry: dict[str, Any], old: Rectangle, new: Rectangle) -> dict[str, Any]:
    """The values of an annotation that follow its box."""
    values: dict[str, Any] = {"bbox": tidy(new)}
    with suppress(*FAULTS, GhostError, Unreadable):  # a malformed outline stays as it is
        values |= stretched(entry, old, new)
    if isinstance(entry.get("attributes"), dict) and entry["attributes"].get("rotation"):
        values["attributes"] = entry["attributes"] | {"rotation": 0}
    return values
