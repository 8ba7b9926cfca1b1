"""Text files that list the images of a split, a line for each."""

import os
import posixpath
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from ghost.dataset.columns import NO_SPLIT, SPLITS
from ghost.errors import GhostError
from ghost.formats.boxes.base import Form, Scene
from ghost.formats.boxes.pairing import Selection
from ghost.formats.locate import as_written, locate
from ghost.formats.tree import Folder

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


class Line(NamedTuple):
    text: str
    scene: Scene | None  # None if it names no image of the set


def lines_of(content: bytes) -> list[str]:
    """As file names are decoded, so that the two can be compared."""
    lines = content.removeprefix(_BYTE_ORDER_MARK).splitlines()
    return [os.fsdecode(line) for line in lines if line.strip()]


def listed_images(
    images: Folder, known: list[str], name: str, split: str, lines: list[str]
) -> list[str]:
    """The image that each line of the list `name` stands for, by as much of its path as fits."""
    among, root = Selection(images, known), f"{images.path}/"
    cells = [line.strip().encode(errors="replace").decode().replace("\\", "/") for line in lines]
    cells = [_under(root, cell) if cell.startswith("/") else cell for cell in cells]
    found = [as_written(among, posixpath.dirname(name), cell) for cell in cells]
    rest = [row for row, image in enumerate(found) if not among.has(image)]
    # A line that starts with ./ means that very place, unless the list was made somewhere else.
    if len(rest) < len(found):
        rest = [row for row in rest if not cells[row].startswith("./")]
    names = {posixpath.basename(image) for image in known}
    names |= {posixpath.splitext(image)[0] for image in names}
    if rest := [row for row in rest if posixpath.basename(cells[row]) in names]:
        hints: list[tuple[str | None, str]] = [(split, "")] * len(rest)
        try:
            located = locate(among, "", [cells[row] for row in rest], hints, name)[0]
        except GhostError as error:
            raise GhostError(f"{name}: {error}") from error
        for row, image in zip(rest, located, strict=True):
            found[row] = image
    return found


def _under(root: str, path: str) -> str:
    if not path.startswith(root):
        with suppress(ValueError):
            folder, name = posixpath.split(path)
            path = posixpath.join(os.path.realpath(folder), name)
    return path.removeprefix(root).lstrip("/")


def assign_splits(
    form: Form, scenes: Iterable[Scene], members: dict[str, set[Scene]], unlisted: str | None
) -> None:
    """Give each scene the split that lists it, a held-out one before training's.

    `unlisted` is why one that is in none is left out.
    """
    in_training = members.get("train", set())
    for scene in scenes:
        splits = [split for split in SPLITS if scene in members.get(split, ())]
        # Trainers demand a val split, so people who have none name the training images again.
        splits = [s for s in splits if s == "train" or members[s] != in_training]
        if splits:
            scene.split = splits[-1]
        elif unlisted and not scene.problem:
            scene.split, scene.left_out = NO_SPLIT, unlisted
        scene.also_in = splits[0] if len(splits) > 1 else ""
    form.warnings += [
        f"{split} names the same images as train, so it holds nothing out"
        for split in SPLITS[1:]
        if in_training and members.get(split) == in_training
    ]


def rewritten(
    content: bytes, lines: list[Line], new_text: Callable[[Line], str | None], more: Iterable[str]
) -> bytes:
    """A list in which each line is its `new_text`, or is gone, and that ends with `more`."""
    texts = [text for text in map(new_text, lines) if text is not None] + list(more)
    if texts == [line.text for line in lines]:
        return content
    end = "\r\n" if b"\r\n" in content else "\n"
    return os.fsencode("".join(text + end for text in texts))
