"""The lists and tables that name a segmentation set's images, a line for each."""

import os
import posixpath
import re
from collections import Counter, defaultdict
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

from ghost.dataset.columns import SPLITS, split_in, split_named
from ghost.formats.masks.class_table import is_table_name
from ghost.formats.split_names import SplitNames
from ghost.formats.table_finding import is_result
from ghost.formats.tree import Folder, Plan

_MOST_LISTS = 200  # more are each one image's own
_CELLS = re.compile(r'[^,;\t"\r\n\ufeff]+')
_NUMBERED = re.compile(r'\W*(0|[1-9]\d{0,2})"?[,; \t]+\S')  # a small number, and more cells
_FILE_NAME = re.compile(r"\d\.[A-Za-z]{3}")


class Line(NamedTuple):
    text: str  # with its ending
    image: str | None  # None for a header, or for a line about no image of the set


class Lists:
    """`owners` has the image of each image's or mask's path."""

    def __init__(self, tree: Folder, owners: dict[str, str]) -> None:
        self.owners, self._named = owners, defaultdict(set)
        for file in owners:
            name = posixpath.basename(file)
            for key in (name, posixpath.splitext(name)[0]):
                self._named[key].add(file)
        texts = [f for f in tree.files if f.lower().endswith((".txt", ".csv", ".tsv", ".lst"))]
        texts = [f for f in texts if posixpath.basename(f)[:-4] not in self._named]
        texts = [file for file in texts if not is_result(file)][:_MOST_LISTS]
        self.lines: dict[str, list[Line]] = {}
        for file, content in zip(texts, tree.contents(texts), strict=True):
            rows = [*map(os.fsdecode, content.splitlines(keepends=True))]
            lines = [Line(text, self._image(file, text)) for text in rows]
            if 2 * sum(bool(line.image) for line in lines) >= len(lines) > 0:
                self.lines[file] = lines
        images = len(set(owners.values()))
        self.lines = {f: x for f, x in self.lines.items() if not _are_other_numbers(f, x, images)}
        named = [file for file in self.lines if splits_of(file)]
        own = [file for file in named if "/segmentation/" in f"/{file}".lower()]
        homes = Counter(map(posixpath.dirname, own or named))
        home = max(homes, key=homes.__getitem__, default="")
        self.split_lists = [file for file in own or named if posixpath.dirname(file) == home]
        self.names_members = bool(own)  # VOC has masks for only some of its images

    def _image(self, file: str, text: str) -> str | None:
        """The image that a cell names. A path says more than a bare name."""
        cells = [cell.strip().replace("\\", "/") for cell in _CELLS.findall(text)]
        cells += [word for cell in cells[:1] for word in cell.split()[:2] if word != cell]
        for at, cell in sorted(enumerate(cells), key=lambda x: "." not in x[1]):
            if at and cell.isdigit():  # a class or a count
                continue
            files = self._named.get(posixpath.basename(cell), set())
            fitting = {f for f in files if f"/{cell.lstrip('./')}" in f"/{f}" or cell.endswith(f)}
            images = {self.owners[name] for name in fitting or files}
            if len(images) > 1:
                images = {x for x in images if split_in(posixpath.dirname(x)) in splits_of(file)}
            if len(images) == 1:
                return images.pop()
        return None

    def mentions_masks(self, file: str) -> bool:
        """Whether a table pairs images with masks, or only lists them, and so holds no classes."""
        line = next((line for line in self.lines[file] if line.image), Line("", None))
        cells = [cell.strip() for cell in _CELLS.findall(line.text)]
        files = [
            x for x in cells if "." in x and x.replace("\\", "/").split("/")[-1] in self._named
        ]
        return len(files) > 1 or len([cell for cell in cells if not split_named(cell)]) == 1

    @cached_property
    def _members(self) -> dict[tuple[str, ...], set[str]]:
        """The images that are listed for each split, or for train and val together."""
        members: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for file in self.split_lists:
            members[splits_of(file)] |= {line.image for line in self.lines[file] if line.image}
        for lines in () if members else self.lines.values():  # a table's column
            for line in lines:
                if line.image and (cell := _split_cell(line.text)):
                    members[cell[1],].add(line.image)
        return dict(members)

    @cached_property
    def shared(self) -> set[str]:
        """The images that are listed for two splits."""
        pairs = combinations(self._members.items(), 2)
        return {x for (a, these), (b, those) in pairs if not {*a} & {*b} for x in these & those}

    def splits(self) -> dict[str, list[str]]:
        """Return the splits that each image is listed for, the most held out last."""
        found: dict[str, list[str]] = defaultdict(list)
        members, trained = self._members, self._members.get(("train",))
        for split in SPLITS:
            # Trainers demand a val split, so people who have none name the training images again.
            if split == "train" or members.get((split,)) != trained:
                for image in members.get((split,), ()):
                    found[image].append(split)
        for image in members.get(("train", "val"), ()):
            if found[image] in ([], ["test"]):
                found[image].insert(0, "train")
        return dict(found)

    def write(
        self,
        plan: Plan,
        dropped: set[str],
        splits: dict[str, str],
        paths: dict[str, str],
        labels: dict[str, tuple[str, str]],
    ) -> None:
        """Put the lists into the plan, for these dropped images, new splits and new paths.

        `labels` has the old class and the new one of each image that changes its class folder.
        """
        files_of = defaultdict(list)
        for file in paths.keys() & self.owners.keys():
            files_of[self.owners[file]].append(file)
        lists = {file: list(lines) for file, lines in self.lines.items()}
        names, listed = SplitNames(self.split_lists), dict[str, Line]()
        for file in self.split_lists:
            listed |= {line.image: line for line in lists[file] if line.image}
        for split in sorted({splits[image] for image in splits.keys() & listed.keys()}):
            if not any(splits_of(file) == (split,) for file in self.split_lists):
                model = self.split_lists[0]
                folder, name = posixpath.split(model)
                name = names.moved(re.sub("(?i)trainval", "train", name), split)
                header = [line for line in self.lines[model][:1] if not line.image]
                lists[posixpath.join(folder, name)] = header
        there = {x for x, split in splits.items() if x in self._members.get((split,), ())}
        for file, lines in lists.items():
            if file in self.split_lists or file not in self.lines:
                stays = {image: split in splits_of(file) for image, split in splits.items()}
                present = {line.image for line in lines} | there
                lines = [line for line in lines if stays.get(str(line.image), True)]
                lines += [x for n, x in listed.items() if stays.get(n) and n not in present]
            elif not self.split_lists:  # an image that a table has in two splits keeps one line
                lines = _once(lines, {x: splits[x] for x in self.shared & splits.keys()})
            texts = [
                _reworded(
                    _relabelled(text, labels.get(image or "")),
                    splits.get(image or ""),
                    files_of[image or ""],
                    paths,
                )
                for text, image in lines
                if image not in dropped
            ]
            if texts != [line.text for line in self.lines.get(file, ())]:
                end = "\r\n" if texts and texts[0].endswith("\r\n") else "\n"
                texts = [texts[0], *(x.lstrip("\ufeff") for x in texts[1:])] if texts else []
                plan[file] = os.fsencode("".join(x.rstrip("\r\n") + end for x in texts))


def _are_other_numbers(file: str, lines: list[Line], images: int) -> bool:
    """Whether lines only seem to name 1.png and 2.png, as those of classes or of epochs do."""
    named = [line for line in lines if line.image]
    if not all(_NUMBERED.match(x.text) and not _FILE_NAME.search(x.text) for x in named):
        return False
    name = posixpath.splitext(posixpath.basename(file))[0]
    if split_named(name) or all(_split_cell(line.text) for line in named):
        return False
    is_table = is_table_name(file) and not file.lower().endswith(("labels.csv", "labels.tsv"))
    return is_table or 2 * len({line.image for line in named}) < images


def splits_of(file: str) -> tuple[str, ...]:
    """Return the splits that a list is for, by its name."""
    name = posixpath.splitext(posixpath.basename(file))[0]
    if re.search(r"train_?val", name, re.IGNORECASE):
        return "train", "val"
    return (split,) if (split := split_in(name)) else ()


def _split_cell(text: str) -> tuple[re.Match[str], str] | None:
    cells = ((cell, split_named(cell[0])) for cell in _CELLS.finditer(text))
    return next(((cell, split) for cell, split in cells if split), None)


def _once(lines: list[Line], splits: dict[str, str]) -> list[Line]:
    """The lines, with only those of one split for these images: its own, if it has that."""
    cells = [(line, cell[1] if (cell := _split_cell(line.text)) else None) for line in lines]
    kept: dict[str | None, str] = {}
    for line, split in cells:
        if split and line.image in splits and split == splits[line.image]:
            kept[line.image] = split
        elif split and line.image in splits:
            kept.setdefault(line.image, split)
    return [line for line, split in cells if not split or kept.get(line.image, split) == split]


def _relabelled(text: str, change: tuple[str, str] | None) -> str:
    if not change:
        return text
    return _CELLS.sub(lambda x: x[0].replace(*change) if x[0].strip() == change[0] else x[0], text)


def _reworded(text: str, split: str | None, files: list[str], paths: dict[str, str]) -> str:
    """A line, with its image's new split and the new paths of its files."""
    if split and (cell := _split_cell(text)) and cell[1] != split:
        text = text[: cell[0].start()] + split + text[cell[0].end() :]
    swaps = {}
    for file in files:
        old, new = file.split("/"), paths[file].split("/")
        for start in range(len(old)):  # a line may start its paths in any folder
            tail = "/".join(new[start if new[:start] == old[:start] else start - len(old) :])
            swaps["/".join(old[start:])] = tail
    if not swaps:
        return text
    choices = "|".join(map(re.escape, sorted(swaps, key=len, reverse=True)))
    return re.sub(rf"(?<![\w-])({choices})", lambda found: swaps[found[0]], text)
