"""Hugging Face's column `objects`: the boxes of one image, as a list of each of their fields."""

import re
from collections.abc import Iterator
from itertools import count
from typing import Any

from ghost.errors import GhostError
from ghost.files.yaml_in import read_yaml
from ghost.formats.boxes.base import FAULTS, Box, SceneEdits, malformed
from ghost.formats.boxes.meanings import SIDES
from ghost.formats.boxes.shapes import rectangle, tidy
from ghost.formats.card import CARD
from ghost.formats.tree import Folder

COLUMN = "objects"
BOX_FIELDS = ("bbox", "bboxes", "boxes", "box")
LABEL_FIELDS = ("category", "categories", "label", "labels", "category_id", "class", "name")
_ONLY_CLASS = "object"
_FRONT_MATTER = re.compile(rb"\W*?---[ \t]*\r?\n(.*?)\n---", re.DOTALL)
Entry = dict[str, Any]


def entries_of(objects: Any) -> list[Entry]:
    """One for each box. `datasets` keeps them as a list of records, or as a record of lists."""
    if not isinstance(objects, dict):
        return [dict(entry) for entry in objects or ()]
    boxes = objects.get(_first(BOX_FIELDS, objects)) or ()
    lists = {k: v for k, v in objects.items() if isinstance(v, list) and len(v) == len(boxes)}
    if (label := _first(LABEL_FIELDS, objects)) and boxes and label not in lists:
        raise ValueError(f"{label!r} does not have an item for each box")
    return [{key: values[at] for key, values in lists.items()} for at in range(len(boxes))]


def _first(names: tuple[str, ...], among: Any) -> str:
    return next((name for name in names if name in among), "")


def class_names(features: Any) -> list[str] | None:
    """Those of the objects' ClassLabel, in a card's or a file's description of its features."""
    for objects in _fields(features, COLUMN):
        for label in (found for name in LABEL_FIELDS for found in _fields(objects, name)):
            for names in _fields(label, "names"):
                if isinstance(names, dict):
                    names = [
                        names[key] for key in sorted(names, key=lambda k: (len(str(k)), str(k)))
                    ]
                if isinstance(names, list):
                    return list(map(str, names))
    return None


def card_classes(tree: Folder) -> list[str] | None:
    """The names that the set's README.md gives to the objects' class numbers."""
    found = _FRONT_MATTER.match(tree.read(CARD)) if tree.has(CARD) else None
    return class_names(read_yaml(found[1], tree.path / CARD, as_text=True)) if found else None


def _fields(node: Any, name: str) -> Iterator[Any]:
    if isinstance(node, dict):
        if node.get("name") == name:
            yield node
        elif name in node:
            yield node[name]
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _fields(child, name)


class Objects:
    """It reads the cells of one set, and writes them again in the shape that they had."""

    def __init__(self, names: list[str] | None) -> None:
        self.names, self.meaning = names, SIDES
        self.example: Entry = {}
        self.are_records = False
        self.stored: dict[str, Any] = {name: number for number, name in enumerate(names or ())}
        self.highest_id = -1

    def boxes(self, objects: Any, where: str) -> list[Box]:
        try:
            entries = entries_of(objects)
        except FAULTS as error:
            return [Box(0, problem=malformed(where, "", error))]
        if entries and not self.example:
            self.example, self.are_records = entries[0], isinstance(objects, list)
        return [self._box(key, entry, where) for key, entry in enumerate(entries)]

    def _box(self, key: int, entry: Entry, where: str) -> Box:
        try:
            if isinstance(entry.get("id"), int):
                self.highest_id = max(self.highest_id, entry["id"])
            if entry.get("iscrowd") or entry.get("is_crowd"):
                around = entry.get(_first(BOX_FIELDS, entry) or "bbox") or (0, 0, 0, 0)
                return Box(key, "?", rectangle(*around), "a crowd, and not one object")
            stored = entry.get(_first(LABEL_FIELDS, entry), _ONLY_CLASS)
            is_numbered = self.names and isinstance(stored, int)
            if stored is None or (is_numbered and not 0 <= stored < len(self.names or ())):
                raise KeyError(f"class {stored}")
            label = self.names[stored] if self.names and is_numbered else str(stored)
            self.stored[label] = stored
            return Box(key, label, rectangle(*entry[_first(BOX_FIELDS, entry) or "bbox"]))
        except FAULTS as error:
            return Box(key, problem=malformed(where, f", object {key}", error))

    def edited(self, objects: Any, edit: SceneEdits) -> Any:
        entries = entries_of(objects)
        for key, label in edit.labels.items():
            entries[key] |= self._label(label)
        for key, box in edit.moved.items():
            entries[key] |= self._place(box)
        entries = [entry for key, entry in enumerate(entries) if key not in edit.removed]
        ids = count(self.highest_id + 1)
        for label, box in edit.added:
            # A field that we know nothing of is empty in the way that its type allows.
            entry = {
                key: type(value)() if value is not None else None
                for key, value in self.example.items()
            }
            if isinstance(entry.get("id"), int):
                entry["id"] = self.highest_id = next(ids)
            entries.append(entry | self._label(label) | self._place(box))
        if self.are_records:
            return entries
        return (objects or {}) | {
            key: [entry.get(key) for entry in entries] for key in self.example
        }

    def _label(self, label: str) -> Entry:
        field = _first(LABEL_FIELDS, self.example)
        if label not in self.stored and not isinstance(self.example.get(field), str):
            raise GhostError(f"the column {COLUMN!r} has no number for the class {label!r}")
        return {field: self.stored.get(label, label)} if field else {}

    def _place(self, box: Any) -> Entry:
        field = _first(BOX_FIELDS, self.example)
        values: Entry = {field: tidy(self.meaning.write(box))}
        if "area" in self.example:
            values["area"] = type(self.example["area"] or 0.0)(box[2] * box[3])
        return values
