"""The interface of a format. registry.py lists them all."""

from abc import ABC, abstractmethod
from dataclasses import replace
from pathlib import Path

from ghost.dataset.columns import ReadOptions
from ghost.dataset.edits import Add, DropImage, MoveToSplit, Relabel, RowEdits
from ghost.dataset.model import Dataset, cells_of
from ghost.formats.match import Match
from ghost.formats.request import CHANGE_LOG, WriteRequest
from ghost.formats.tree import Archive, Folder

COLUMN_OPTIONS = ("label", "image", "split", "group", "together")
TAGGED_OPTIONS = (*COLUMN_OPTIONS, "task")  # of the formats that can hold tags
MASK_OPTIONS = ("void", "mask_values")


class Format(ABC):
    name: str  # for messages, as in "is read as class folders"
    options: tuple[str, ...] = ()  # the fields of ReadOptions that it heeds
    edits: tuple[type, ...] = (Relabel, Add, DropImage, MoveToSplit)  # the kinds that it can write
    suffixes: tuple[str, ...] = ()  # of the single files that it reads
    tasks: tuple[str, ...] = ("classes",)  # that --task may name, unless `options` has "task"

    @abstractmethod
    def detect(self, tree: Folder, options: ReadOptions) -> Match | None:
        """Whether the tree, or the file `tree.named` if there is one, is in this format."""

    @abstractmethod
    def read(self, match: Match, options: ReadOptions) -> Dataset:
        """The images and annotations, without decoding an image."""

    @abstractmethod
    def write(self, request: WriteRequest) -> None:
        """Write the set with its edits into `request.scratch`."""

    def own_edits(self, request: WriteRequest) -> RowEdits:
        """The edits as this format makes them, which is what its copy is compared with."""
        return request.edits

    def new_ids(self, request: WriteRequest) -> dict[int, str]:
        """The id of each image that `write` gives another name, by row. It writes nothing."""
        return {}

    def copy_to_read(self, request: WriteRequest) -> tuple[Path, ReadOptions] | None:
        """How to read back what `write` wrote, once it lies in `request.home`, if one can."""
        match, home, options = request.match, request.home, request.options
        if request.edits.splits and options.split == "none":
            options = replace(options, split=None)
        if "task" in self.options:  # the edits may have changed what the labels would tell
            options = replace(options, task="tags" if request.data.tagging else "classes")
        if named := match.named_by:
            is_inside = named.is_relative_to(match.tree.path)
            return home / (named.relative_to(match.tree.path) if is_inside else named.name), options
        if not request.file:
            return home, options
        if request.edits.splits and request.stands_alone:  # one file may have become several
            alike = [p for p in home.rglob(f"*{Path(request.file).suffix}") if _is_data(p.name)]
            if alike != [home / request.file]:
                return home, options
        if request.data.has_boxes and not request.stands_alone and not options.image_root:
            options = replace(options, image_root=_image_root(request.data))  # they stay behind
        return home / request.file, options

    def files_read(self, match: Match, options: ReadOptions) -> list[str]:
        """The paths of all files whose change could change what `read` gives."""
        return match.tree.paths(match.files) or [str(match.tree.path)]

    def file_to_write(self, match: Match) -> str | None:
        """The usual name of a corrected set that is one file."""
        return match.tree.path.name if isinstance(match.tree, Archive) else match.single_file

    def guess_images(self, match: Match) -> int:
        """Roughly how many images there are, found quickly, to size a cluster's jobs by."""
        return len(match.tree.files)


def _is_data(name: str) -> bool:
    return not name.startswith(".") and not name.endswith(CHANGE_LOG)


def _image_root(data: Dataset) -> str | None:
    """The folder that the images' ids start in."""
    pairs = zip(cells_of(data.images, "file") or (), data.images["id"].to_pylist(), strict=False)
    return next((f.removesuffix(name) for f, name in pairs if f.endswith(f"/{name}")), None)
