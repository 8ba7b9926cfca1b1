"""The files that go with an image: 001.txt and 001.png.json beside 001.png, and its masks."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import count

from ghost.dataset.classes import loose_name
from ghost.formats.table_finding import side_tables
from ghost.formats.walk import is_image_name


class Companions:
    """`images` are those of `files` that their names do not give away, and `masks` their masks."""

    def __init__(
        self, files: list[str], images: Iterable[str] = (), masks: Mapping[str, str] | None = None
    ) -> None:
        self.images: dict[str, list[str]] = defaultdict(list)
        self.others: dict[str, list[str]] = defaultdict(list)
        tables, known, masks = set(side_tables(files)), set(images), masks or {}
        for file in files:
            if file in masks:
                self.others[masks[file]].append(file)
            elif file in known or is_image_name(file):
                self.images[_stem(file)].append(file)
            elif file not in tables:
                self.others[_stem(file)].append(file)

    def of(self, image: str) -> list[str]:
        return [
            f for name in dict.fromkeys((_stem(image), image)) for f in self.others.get(name, ())
        ]

    def only_of(self, images: Iterable[str]) -> set[str]:
        """Those that no other image has a claim on."""
        images = set(images)
        sharing = {
            other for image in images for other in self.images.get(_stem(image), ())
        } - images
        claimed = {file for image in sharing for file in self.of(image)}
        return {file for image in images for file in self.of(image)} - claimed


class FreeNames:
    """Names for files that move, which are free even on a disk that ignores case."""

    def __init__(self, taken: Iterable[str]) -> None:
        self.taken = set(map(loose_name, taken))
        self.claimed: dict[frozenset[tuple[str, str]], dict[str, str]] = {}

    def claim(self, wanted: dict[str, str]) -> dict[str, str]:
        """`wanted` has the paths for an image and then its companions, by their old ones.

        If any is taken, the image a.jpg becomes a-2.jpg, and its companions follow.
        """
        if (key := frozenset(wanted.items())) in self.claimed:  # by another row of the same image
            return self.claimed[key]
        stem = posixpath.basename(_stem(next(iter(wanted))))
        for number in count(1):
            names = {old: _numbered(new, stem, number) for old, new in wanted.items()}
            if self.taken.isdisjoint(map(loose_name, names.values())):
                break
        self.taken.update(map(loose_name, names.values()))
        self.claimed[key] = names
        return names


def following(companion: str, image: str, new_image: str) -> str:
    """Where a companion goes when its image moves."""
    old, new, its = (path.split("/")[:-1] for path in (image, new_image, companion))
    apart = len(old) - len(posixpath.commonprefix([old, its]))
    return "/".join([*new[: len(new) - apart], *companion.split("/")[len(old) - apart :]])


def _numbered(path: str, stem: str, number: int) -> str:
    folder, name = posixpath.split(path)
    stem = stem if name.startswith(stem) else _stem(name)
    return posixpath.join(folder, stem + f"-{number}" * (number > 1) + name.removeprefix(stem))


def _stem(file: str) -> str:
    return file.rpartition(".")[0] if "." in file.rpartition("/")[2] else file
