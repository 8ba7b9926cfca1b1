"""What a format answers when it is asked whether a source is its own."""

from collections.abc import Collection
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

from ghost.formats.tree import Folder

_BYTES_PER_PACKED_IMAGE = 10_000


class Sureness(IntEnum):
    LAST_RESORT = 0  # it could be read so, with no labels
    POSSIBLE = 1  # only the names of the files fit
    LIKELY = 2  # by a common habit, such as class folders or a table beside the images
    DECLARED = 3  # files that are made for this purpose describe the images
    CERTAIN = 4  # the user said so, or it is a special kind of what another format declares


@dataclass(frozen=True)
class Match:
    sureness: Sureness
    tree: Folder  # where the set's files lie
    files: list[str] = field(default_factory=list)  # those of the tree that it reads labels from
    explains: Collection[str] = ()  # other annotations, which its writer keeps in step
    single_file: str | None = None  # if the set is this one file, and what it names
    remedy: str = "give its own path"  # how a user asks for this reading, and no other
    named_by: Path | None = None  # a file that stands for the whole tree, such as a YAML file

    @property
    def path(self) -> Path:
        """What a user would give to get this very set."""
        return self.named_by or self.tree.path / (self.single_file or "")

    def packed_images(self) -> int:
        """A guess from the size of the files, for those that hold their images."""
        paths = self.tree.paths(self.files) or [str(self.tree.path)]
        return sum(Path(path).stat().st_size for path in paths) // _BYTES_PER_PACKED_IMAGE
