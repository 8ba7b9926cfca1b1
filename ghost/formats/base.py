"""The interface of a format. registry.py lists them all."""

from abc import ABC, abstractmethod

from ghost.dataset.columns import ReadOptions
from ghost.dataset.edits import Add, DropImage, Relabel
from ghost.dataset.model import Dataset
from ghost.formats.match import Match
from ghost.formats.request import WriteRequest
from ghost.formats.tree import Archive, Folder

COLUMN_OPTIONS = ("label", "image", "split", "group", "together")


class Format(ABC):
    name: str  # for messages, as in "is read as class folders"
    options: tuple[str, ...] = ()  # the fields of ReadOptions that it heeds
    edits: tuple[type, ...] = (Relabel, Add, DropImage)  # the kinds that it can write
    suffixes: tuple[str, ...] = ()  # of the single files that it reads

    @abstractmethod
    def detect(self, tree: Folder, options: ReadOptions) -> Match | None:
        """Whether the tree, or the file `tree.named` if there is one, is in this format."""

    @abstractmethod
    def read(self, match: Match, options: ReadOptions) -> Dataset:
        """The images and annotations, without decoding an image."""

    @abstractmethod
    def write(self, request: WriteRequest) -> None:
        """Write the set with its edits into `request.scratch`."""

    def new_ids(self, request: WriteRequest) -> dict[int, str]:
        """The id of each image that `write` gives another name, by row. It writes nothing."""
        return {}

    def files_read(self, match: Match, options: ReadOptions) -> list[str]:
        """The paths of all files whose change could change what `read` gives."""
        return match.tree.paths(match.files) or [str(match.tree.path)]

    def file_to_write(self, match: Match) -> str | None:
        """The usual name of a corrected set that is one file."""
        return match.tree.path.name if isinstance(match.tree, Archive) else match.single_file

    def guess_images(self, match: Match) -> int:
        """Roughly how many images there are, found quickly, to size a cluster's jobs by."""
        return len(match.tree.files)
