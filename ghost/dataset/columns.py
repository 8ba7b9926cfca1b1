"""Which column of a table is which, and which words name a split."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ghost.errors import GhostError, NoLabelColumn
from ghost.files.csv_in import column_key, find_column, quoted

IMAGE_NAMES = (
    *("path", "file", "filename", "filepath", "image", "images", "img", "x"),
    *("image_path", "image_file", "image_name", "img_path"),
)
LABEL_NAMES = ("label", "labels", "class", "class_name", "category", "target", "y")
TAG_NAMES = ("tags", "tag")
_SPLIT_COLUMN_NAMES = (
    "set",
    "subset",
    "partition",
    "fold",
    "usage",
    "splits",
    "phase",
)
_MOST_SPLIT_SPELLINGS = 12
SPLITS = ("train", "val", "test")
NO_SPLIT = "unsplit"
NO_LABEL = "\0"  # as the label column: none is read, and every row has this for a label
WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation", "holdout", "heldout"), "test"),
}


@dataclass(frozen=True)
class ReadOptions:
    """How to read a source: what the user gave, or what was chosen."""

    label: str | None = None
    image: str | None = None
    split: str | None = None
    group: str | None = None
    together: str | None = None
    image_root: str | None = None
    subset: str | None = None
    class_level: int | None = None
    annotator: str | None = None
    answers: str | None = None
    votes: str | None = None
    task: str | None = None  # classes, tags, boxes or masks; the labels tell if it is none of them
    void: str | None = None  # the classes or values of masks that are no class, between commas
    mask_values: str | None = None  # "classes" or "instances"; else the masks tell


@lru_cache(maxsize=1024)
def split_named(word: str) -> str | None:
    return _SPLIT_WORDS.get(column_key(word).removesuffix("set"))


def split_in(name: str) -> str | None:
    """By the last word for a split in a name or a path, such as seg_train or data/val2017.tar."""
    words = WORD.findall(name)
    return split_named(name) or next(filter(None, map(split_named, reversed(words))), None)


def splits_by_name(names: list[str], options: ReadOptions) -> list[str]:
    """Of a source's files. Beside one that is named for training, an unknown name is not for it."""
    found = [*map(split_in, names)]
    if len(set(names)) < 2 or options.split == "none":
        return ["train"] * len(names)
    return [split or (NO_SPLIT if "train" in found else "train") for split in found]


def unknown_split(name: str) -> str:
    return f"{name!r} is not train, val or test; --split-column none trains on it"


def split_in_cell(cell: str) -> str | None:
    """Of a cell such as `valid` or `PublicTest`, but not `train_val` or `not test`."""
    words = WORD.findall(cell)
    found = [*filter(None, map(split_named, words))]
    is_plain = len(found) == 1 and not {"no", "not", "non"} & {word.lower() for word in words}
    return split_named(cell) or (found[0] if is_plain else None)


def holds_splits(name: str, cells: Iterable[str]) -> bool:
    """Whether a column's values say that it is the split, whatever it is called."""
    values: set[str] = set()
    for cell in filter(str.strip, cells):
        values.add(cell)
        if len(values) > _MOST_SPLIT_SPELLINGS:
            return False
    is_usual = bool(named_like([name], _SPLIT_COLUMN_NAMES))
    if is_usual:  # reading it will name a value that is no split
        return len(values) > 1 and "train" in map(split_in_cell, values)
    splits = set(map(split_named, values))
    return "train" in splits and len(splits) > 1 and None not in splits


def read_splits(cells: list[str], column: str, path: Path) -> list[str]:
    meanings = {cell: split_in_cell(cell) if cell.strip() else NO_SPLIT for cell in set(cells)}
    splits = {cell: split for cell, split in meanings.items() if split}
    if unknown := sorted(meanings.keys() - splits.keys()):
        raise GhostError(
            f"{path}: column {column!r} holds {quoted(unknown)}, but a split is train, val or "
            "test; correct it, or pass --split-column none to train on every row"
        )
    return [splits[cell] for cell in cells]


def named_like(names: list[str], usual: tuple[str, ...]) -> list[str]:
    keys = set(map(column_key, usual))
    return [name for name in names if column_key(name) in keys]


def _column_error(role: str, message: str) -> GhostError:
    return NoLabelColumn(message) if role == "label" else GhostError(message)


@dataclass(frozen=True)
class Header:
    """The column names of a table, to choose from."""

    path: Path
    names: list[str]
    cells: Callable[[str], Iterable[str]] = lambda name: ()  # of a column that holds text

    def spelled(self, wanted: str, role: str) -> str:
        position = find_column(self.names, wanted, self.path)
        if position is None:
            raise _column_error(
                role,
                f"{self.path} has no column {wanted!r} for --{role}-column; "
                f"its columns are {quoted(self.names, 40)}",
            )
        return self.names[position]

    def choose(self, role: str, wanted: str | None, *guesses: list[str]) -> str:
        """The given column, or the only one in the first list of guesses that is not empty."""
        if wanted:
            return self.spelled(wanted, role)
        candidates: list[str] = next(filter(None, guesses), [])
        if len(candidates) != 1:
            raise _column_error(
                role,
                f"cannot tell which column of {self.path} holds the {role}s; its columns are "
                f"{quoted(self.names, 40)}. Pass --{role}-column NAME",
            )
        return candidates[0]

    def complete(self, options: ReadOptions, image: str, typed_labels: list[str]) -> ReadOptions:
        """All the roles, once the image column is known."""
        group = self.spelled(options.group, "group") if options.group else None
        together = self.spelled(options.together, "together") if options.together else None
        split = self.split_column(options, image)
        if options.label == NO_LABEL:
            return ReadOptions(None, image, split, group, together)
        rest = [name for name in self.names if name and name not in (image, split, group, together)]
        guesses = named_like(rest, LABEL_NAMES), typed_labels, named_like(rest, TAG_NAMES), rest
        label = self.choose("label", options.label, *guesses)
        if image and label == image:
            raise GhostError(f"{self.path}: column {image!r} cannot hold both images and labels")
        return ReadOptions(label, image, split, group, together)

    def split_column(self, options: ReadOptions, image: str) -> str | None:
        """The given one; or else the one named `split`; or else the one that holds splits."""
        if options.split == "none":
            return None
        if options.split:
            return self.spelled(options.split, "split")
        label = column_key(options.label or NO_LABEL)
        position = find_column(self.names, "split", self.path)
        if position is not None and label != "split":
            return self.names[position]
        taken = {image, *named_like(self.names, (label,) if options.label else LABEL_NAMES)}
        others = [n for n in self.names if n and n not in taken and self.names.count(n) == 1]
        found = [name for name in others if holds_splits(name, self.cells(name))]
        if len(found) > 1:
            raise GhostError(
                f"{self.path}: the columns {quoted(found)} all hold splits; pass --split-column "
                "with one of them, or with none to train on every row"
            )
        return found[0] if found else None
