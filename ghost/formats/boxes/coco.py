"""COCO JSON. It is read one annotation at a time, since its polygons can fill a memory."""

import json
import posixpath
import re
from collections.abc import Callable, Iterator
from typing import Any

from ghost.dataset.columns import split_in
from ghost.errors import GhostError
from ghost.formats.boxes.base import (
    Box,
    FileEdits,
    Scene,
    around,
    find_images,
    malformed,
    rectangle,
)
from ghost.formats.tree import Folder

NAME = "COCO"
MOST_FILES = 50  # more are each one image's own
_GAP = re.compile(r"[\s\ufeff]*")
_value_at = json.JSONDecoder().raw_decode
_FAULTS = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def annotation_files(tree: Folder, files: list[str]) -> list[str]:
    names = [file for file in files if file.lower().endswith(".json")]
    names = [n for n in names if posixpath.basename(n).startswith("instances")] or names
    keys = b'"images"', b'"categories"', b'"annotations"'
    return [
        n for n in names if len(names) <= MOST_FILES and all(map(tree.read(n).__contains__, keys))
    ]


def _skip(text: str, at: int, signs: str) -> tuple[str, int]:
    """The next sign, which must be one of these, and where the text goes on after it."""
    at = _GAP.match(text, at).end()  # type: ignore[union-attr]
    if not text[at : at + 1] or text[at] not in signs:
        raise ValueError(f"expected one of {signs} at character {at:,}")
    return text[at], _GAP.match(text, at + 1).end()  # type: ignore[union-attr]


def _walk(text: str, at: int, brackets: str, visit: Callable[[Any, int], int]) -> int:
    """`visit` gets each key or position, and where its value starts; it says where that ends."""
    at, place = _skip(text, at, brackets[0])[1], 0
    if text[at : at + 1] == brackets[1]:
        return at + 1
    while True:
        key = place
        if brackets == "{}":
            key, at = _value_at(text, at)
            at = _skip(text, at, ":")[1]
        end = visit(key, at)
        sign, at = _skip(text, end, f",{brackets[1]}")
        if sign != ",":
            return text.index(sign, end) + 1
        place += 1


def _parse(text: str, take: Callable[[Any, int, int], object]) -> dict[str, Any]:
    """All but the annotations, each of which goes to `take` with its start and end."""
    rest: dict[str, Any] = {}

    def annotation(_: int, start: int) -> int:
        value, end = _value_at(text, start)
        take(value, start, end)
        return end

    def member(key: str, start: int) -> int:
        if key == "annotations":
            return _walk(text, start, "[]", annotation)
        rest[key], end = _value_at(text, start)
        return end

    _walk(text, 0, "{}", member)
    return rest


def _categories(rest: dict[str, Any]) -> dict[Any, str]:
    return {category["id"]: str(category["name"]) for category in rest["categories"]}


def _box(key: int, entry: dict[str, Any], file: str) -> Box:
    try:
        if entry.get("iscrowd"):
            return Box(key, problem="a crowd, and not one object")
        if entry.get("bbox"):
            return Box(key, entry["category_id"], rectangle(*entry["bbox"]))
        return Box(key, entry["category_id"], around([v for p in entry["segmentation"] for v in p]))
    except _FAULTS as error:
        return Box(key, problem=malformed(file, f", annotation {key}", error))


def _scenes(tree: Folder, images: Folder, file: str) -> Iterator[Scene]:
    found: list[tuple[str, Box]] = []

    def take(entry: Any, *_: int) -> None:
        image = entry.get("image_id") if isinstance(entry, dict) else None
        found.append((str(image), _box(len(found), entry, file)))

    rest = _parse(tree.read(file).decode(), take)
    names = {str(number): name for number, name in _categories(rest).items()}
    listed = [entry for entry in rest["images"] if {"id", "file_name"} <= entry.keys()]
    cells = [str(entry["file_name"]) for entry in listed]
    scenes = {}
    for entry, image in zip(listed, find_images(images, cells, [file] * len(cells)), strict=True):
        size = float(entry.get("width") or 0), float(entry.get("height") or 0)
        scenes[str(entry["id"])] = Scene(image, split_in(file) or "", file, size=size)
    orphans = Scene(file, "", file)
    for image, box in found:
        if not box.problem and (image not in scenes or str(box.label) not in names):
            unknown = f"category {box.label}" if image in scenes else f"image {image}"
            box = Box(
                box.key, problem=malformed(file, f", annotation {box.key}", KeyError(unknown))
            )
        scenes.get(image, orphans).boxes.append(box._replace(label=names.get(str(box.label), "?")))
    yield from (*scenes.values(), orphans)


def read(tree: Folder, images: Folder, files: list[str]) -> Iterator[Scene]:
    for file in files:
        try:
            yield from list(_scenes(tree, images, file))
        except GhostError:
            raise
        except _FAULTS as error:
            yield Scene(file, "", file, problem=malformed(file, "", error))


def edit(tree: Folder, file: str, content: bytes, edits: FileEdits) -> bytes:
    text, spans = content.decode(), list[tuple[int, int]]()
    rest = _parse(text, lambda _, start, end: spans.append((start, end)))
    numbers = {name: number for number, name in _categories(rest).items()}
    parts = [text[: spans[0][0]]]
    for key, (start, end) in enumerate(spans):
        own, label = text[start:end], edits.labels.get(key)
        if key in edits.removed:
            continue
        if label and label not in numbers:
            raise GhostError(f"{tree.path / file} has no category {label!r}")
        gap = text[spans[key - 1][1] : start] if len(parts) > 1 else ""
        parts.append(gap + (_with_category(own, numbers[label]) if label else own))
    return "".join([*parts, text[spans[-1][1] :]]).encode()


def _with_category(annotation: str, number: Any) -> str:
    spans = {}

    def member(key: str, start: int) -> int:
        spans[key] = start, _value_at(annotation, start)[1]
        return spans[key][1]

    _walk(annotation, 0, "{}", member)
    start, end = spans["category_id"]
    return annotation[:start] + json.dumps(number) + annotation[end:]
