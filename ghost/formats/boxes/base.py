"""The interface of a form of detection set: what its reader gives, and what its writer is given."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from ghost.dataset.columns import ReadOptions
from ghost.dataset.edits import Add, DropImage, MoveBox, MoveToSplit, Relabel, Remove
from ghost.formats.boxes.shapes import Detail
from ghost.formats.boxes.tracing import Traced
from ghost.formats.masks.files import in_any_order
from ghost.formats.tree import Folder, Plan
from ghost.images.crops import Rectangle
from ghost.images.items import content_of

# What reading a value of the wrong type or size can raise.
FAULTS = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)
BOX_EDITS = (Relabel, Remove, Add, MoveBox, DropImage, MoveToSplit)
_SAMPLED_FILES = 50
T = TypeVar("T")
# An outline: its polygons in the source's units, or what gives its pixels for an image's size.
Shape = list[list[float]] | Callable[[tuple[int, int]], np.ndarray]


class Box(NamedTuple):
    key: int  # its place in its annotation file
    label: str = "?"
    rectangle: Rectangle = (0, 0, 0, 0)
    problem: str | None = None
    is_difficult: bool = False
    detail: Detail = Detail.BOX


@dataclass(slots=True, eq=False)
class Scene:
    """An image and its boxes, in the annotation's order."""

    image: str
    split: str  # '' where the source does not say
    file: str  # of annotations; for a background image, the one that it would have
    boxes: list[Box] = field(default_factory=list)
    size: tuple[float, float] | None = None  # as stated; None if the boxes are shares of it
    problem: str | None = None  # with the whole file, whose name is then the `image`
    left_out: str | None = None  # why the image is not part of the set
    also_in: str = ""  # another split that lists it
    key: int | str = 0  # its place or id in a file of many images
    written_as: str = ""  # how that file names the image


@dataclass(slots=True, eq=False)
class SceneEdits:
    """What becomes of a scene. Boxes go by their keys, and are in the source's own units."""

    scene: Scene
    split: str
    image: str
    file: str
    is_dropped: bool = False
    labels: dict[int, str] = field(default_factory=dict)
    removed: set[int] = field(default_factory=set)
    moved: dict[int, Rectangle] = field(default_factory=dict)
    added: list[tuple[str, Rectangle]] = field(default_factory=list)
    outlines: dict[int, Traced] = field(default_factory=dict)  # new ones, of boxes in `moved`
    added_outlines: dict[int, Traced] = field(default_factory=dict)  # by the place in `added`
    written_as: str | None = None  # if the annotations must name the image differently

    @classmethod
    def none_for(cls, scene: Scene) -> "SceneEdits":
        return cls(scene, scene.split, scene.image, scene.file)

    @property
    def changes_boxes(self) -> bool:
        return bool(self.labels or self.removed or self.moved or self.added)

    @property
    def changes_split(self) -> bool:
        return self.split != self.scene.split and not self.is_dropped

    @property
    def changes_anything(self) -> bool:
        return self.changes_boxes or self.changes_split or self.is_dropped or bool(self.written_as)

    def staying_boxes(self) -> Iterator[Box]:
        return (box for box in self.scene.boxes if box.key not in self.removed)


class Form(ABC):
    """One form's annotation files in a tree. `write` relies on what `read` has learnt."""

    name: str
    flag: str  # what --subset calls it, where forms share their folders
    suffixes: tuple[str, ...] = ()  # if one file holds many images, and so can be a source
    columns: tuple[str, ...] = ()  # the fields of ReadOptions that name its columns
    draws_in_order = False  # whether a later outline covers an earlier; else the smaller is on top

    def __init__(
        self,
        tree: Folder,
        images: Folder,
        files: list[str],
        options: ReadOptions,
        named_by: Path | None = None,
    ) -> None:
        self.tree, self.images, self.files = tree, images, files
        self.options, self.named_by = options, named_by
        self.warnings: list[str] = []
        self.originals: dict[str, bytes] = {}  # the images' own files that `write` is to change
        self.how = ""  # what had to be inferred to read it, for the description

    @classmethod
    @abstractmethod
    def find(cls, tree: Folder, files: list[str], options: ReadOptions) -> list[str]:
        """Those of the files that are annotations in this form."""

    @abstractmethod
    def read(self) -> list[Scene]:
        """Every image, with or without a box."""

    @abstractmethod
    def place(self, edits: list[SceneEdits]) -> None:
        """Give a new `image` and `file` to the scenes that need them to change their split."""

    @abstractmethod
    def write(self, edits: list[SceneEdits], plan: Plan) -> None:
        """Put the edited annotations into the plan, in which the images have their places."""

    def shapes(self, scenes: list[Scene]) -> Iterator[dict[int, Shape]]:
        """The outlines of each of these scenes, by their boxes' keys."""
        return ({} for _ in scenes)

    def own_contents(self, scenes: list[Scene]) -> Iterator[bytes]:
        """Each scene's own annotation file, which is read only if it has boxes."""
        files = in_any_order(self.tree, [scene.file for scene in scenes if scene.boxes])
        return (content_of(next(files))[0] if scene.boxes else b"" for scene in scenes)

    def describing_files(self) -> list[str]:
        """Those beside the annotations that would mislead a trainer if they alone were copied."""
        return []


def malformed(file: str, place: str, error: Exception) -> str:
    why = f"no {error}" if isinstance(error, KeyError) else error
    return f"a malformed annotation: {file}{place}: {why}"


def spread(files: list[T], count: int = _SAMPLED_FILES) -> list[T]:
    """About so many of the files, from all over the list."""
    return files[:: max(1, len(files) // count)]


def any_file_has(tree: Folder, files: list[str], *words: bytes) -> bool:
    """Whether a file has all these words. Background images may come first, or be the most."""
    return any(all(word in ascii_of(content) for word in words) for content in tree.contents(files))


def ascii_of(content: bytes) -> bytes:
    """Enough to recognise a file by, even if it is UTF-16."""
    return content.replace(b"\0", b"") if b"\0" in content[:4] else content
