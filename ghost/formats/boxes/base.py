"""What every form's reader gives."""

import math
import posixpath
from dataclasses import dataclass, field
from typing import NamedTuple

from ghost.dataset.columns import split_in
from ghost.formats.locate import as_written, locate
from ghost.formats.tree import Folder
from ghost.images.crops import Rectangle


@dataclass
class FileEdits:
    """The edits of one annotation file, by each box's `key`."""

    labels: dict[int, str] = field(default_factory=dict)
    removed: set[int] = field(default_factory=set)


class Box(NamedTuple):
    key: int  # its place in its annotation file
    label: str = "?"
    rectangle: Rectangle = (0, 0, 0, 0)
    problem: str | None = None
    is_difficult: bool = False


@dataclass
class Scene:
    """An image and its boxes, in the annotation's order."""

    image: str
    split: str
    file: str  # of annotations
    boxes: list[Box] = field(default_factory=list)
    size: tuple[float, float] | None = None  # as stated; None if the boxes are shares of it
    problem: str | None = None  # with the whole file


def rectangle(*values: object) -> Rectangle:
    """Raises a ValueError or a TypeError unless they are four finite numbers."""
    x, y, width, height = (float(value) for value in values)  # type: ignore[arg-type]
    if not math.isfinite(x + y + width + height):
        raise ValueError("a coordinate is not finite")
    return x, y, width, height


def around(points: list[float]) -> Rectangle:
    """Of a polygon's x, y, x, y..."""
    xs, ys = points[::2], points[1::2]
    return rectangle(min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys))


def malformed(file: str, place: str, error: Exception) -> str:
    why = f"no {error}" if isinstance(error, KeyError) else error
    return f"a malformed annotation: {file}{place}: {why}"


def find_images(images: Folder, cells: list[str], files: list[str]) -> list[str]:
    """The image that each cell of each annotation file stands for."""
    pairs = zip(files, cells, strict=True)
    beside = [as_written(images, posixpath.dirname(file), cell) for file, cell in pairs]
    if not cells or any(map(images.has, beside)):
        return beside
    splits = {file: split_in(file) for file in set(files)}
    hints = [(splits[file], "") for file in files]
    return locate(images, "", cells, hints, f"annotations such as {files[0]}")[0]


def listed_splits(tree: Folder, lists: list[str]) -> dict[str, str]:
    """By an image's name without folder or extension. A held-out list wins over training's."""
    found = {}
    for name in sorted(lists, key=lambda name: split_in(posixpath.basename(name)) != "train"):
        split = split_in(posixpath.basename(name))
        for line in tree.read(name).decode("utf-8-sig", "replace").splitlines() if split else ():
            base = line.strip().replace("\\", "/").rpartition("/")[2]
            found[base] = found[stem(base)] = str(split)
    return found


def stem(file: str) -> str:
    return posixpath.splitext(posixpath.basename(file))[0]
