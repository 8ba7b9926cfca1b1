"""Tells which form a source has, and lists it with that form's reader."""

import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ghost.dataset.columns import ReadOptions
from ghost.dataset.listing import Listing
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.formats import hub
from ghost.formats.boxes.detection import list_boxes
from ghost.formats.boxes.yolo import SETTINGS_SUFFIXES
from ghost.formats.builtin import BUILTIN_NAMES, hub_repository
from ghost.formats.folder import list_folder
from ghost.formats.nesting import folders_of
from ghost.formats.npz import list_npz
from ghost.formats.official import list_builtin
from ghost.formats.recognition import folder_labels, has_boxes, labelling_tables
from ghost.formats.request import stem_of
from ghost.formats.shards import list_shards
from ghost.formats.table import list_tables
from ghost.formats.table_finding import TABLE_SUFFIXES, metadata_tables, top_tables
from ghost.formats.tree import TAR_SUFFIXES, Folder, archive_suffix, open_archive
from ghost.formats.walk import is_image_name, printable, walk
from ghost.formats.webdataset import is_webdataset, list_webdataset

FORM_OF_SUFFIX = {
    **dict.fromkeys(TABLE_SUFFIXES, "table"),
    **dict.fromkeys((".parquet", ".pq", ".arrow", ".feather", ".ipc"), "shards"),
    ".npz": "npz",
    ".json": "boxes",
}


@dataclass(frozen=True)
class Source:
    form: str  # builtin, folder, table, shards, webdataset, npz or boxes
    path: Path  # absolute; for a built-in set, its name
    files: list[str] = field(default_factory=list)  # all that a folder holds, relative to it
    parts: list[str] = field(default_factory=list)  # the tables or shards of a folder or archive

    @property
    def location(self) -> str:
        """What finds this source again, from any working directory."""
        return str(self.path)

    @property
    def name(self) -> str:
        if repository := re.search(r"datasets--[^/]*--([^/]+)/snapshots/[^/]+$", self.location):
            return repository[1]
        return printable(self.path.name if self.files else stem_of(self.path.name))

    @property
    def is_archive(self) -> bool:
        return (
            self.form in ("folder", "table", "boxes")
            and not self.files
            and bool(archive_suffix(self.path.name))
        )

    @property
    def is_whole_tree(self) -> bool:
        """Whether all the files of `tree` are the source's, and not just those that it names."""
        return bool(self.files) or self.is_archive

    @cached_property
    def tree(self) -> Folder:
        if self.is_archive:
            return open_archive(self.path)
        return Folder(self.path, self.files) if self.path.is_dir() else Folder(self.path.parent)

    def files_of(self, given: ReadOptions) -> list[str]:
        files = self.tree.files
        if not given.subset:
            return files
        if inside := [file for file in files if f"/{given.subset.strip('/')}/" in f"/{file}"]:
            return inside
        raise GhostError(f"{self.path} has no folder {given.subset!r} for --subset")

    def box_files(self, given: ReadOptions) -> list[str]:
        return self.files_of(given) if self.is_whole_tree else [self.path.name]

    def tables_of(self, given: ReadOptions) -> list[str]:
        if not self.parts:
            return [self.path.name]
        return list(hub.chosen_files(self.tree.path, self.parts, given.subset))

    def shards(self, given: ReadOptions | None = None) -> tuple[Path, dict[str, str]]:
        """A folder, and the shards under it, each with the name that its split is read from."""
        if not self.files:
            return self.path.parent, {self.path.name: self.path.name}
        if given is None:
            return self.path, {part: part for part in self.parts}
        return self.path, hub.chosen_files(self.path, self.parts, given.subset)

    def refuse_inside(self, out: Path) -> None:
        """Results in the source would change it, and be read as a class by the next audit."""
        if self.form == "builtin":
            return
        above, chains = {out.resolve(), *out.resolve().parents}, set(map(folders_of, self.files))
        folders = {chain[:end] for chain in chains for end in range(len(chain) + 1)} | {()}
        if any(self.path.joinpath(*folder).resolve() in above for folder in folders):  # links too
            raise GhostError(
                f"{out} lies inside the source {self.path}, which is never written to; "
                "choose an --out elsewhere"
            )

    def listing(self, given: ReadOptions) -> Listing:
        self._refuse_unfit(given)
        if self.form == "table":
            return list_tables(self.tree, self.tables_of(given), given)
        if self.form == "shards":
            return list_shards(*self.shards(given), given)
        if self.form == "webdataset":
            return list_webdataset(*self.shards(given), given)
        if self.form == "boxes":
            return list_boxes(self.tree, self.box_files(given), given)
        if self.form == "npz":
            return list_npz(self.path, given)
        if self.form == "builtin":
            return list_builtin(self.location)
        listing = list_folder(self.tree, self.files_of(given), given)
        if tables := top_tables(self.tree.files):
            listing.warnings.append(
                f"the labels are the folders' names, and {quoted(tables)} is not read; "
                "to audit a table, give its own path"
            )
        return listing

    def _refuse_unfit(self, given: ReadOptions) -> None:
        has_columns = self.form not in ("folder", "builtin", "boxes")
        fits = {
            "split": has_columns or (self.form != "builtin" and given.split == "none"),
            "image_root": self.form in ("table", "shards", "boxes"),
            "class_level": self.form == "folder",
            "subset": self.is_whole_tree,
        }
        for role in [
            r for r, value in vars(given).items() if value and not fits.get(r, has_columns)
        ]:
            if "_" in role or role == "subset":
                raise GhostError(
                    f"--{role.replace('_', '-')} does not fit {self.path}, which is read as: "
                    f"{self.form}"
                )
            raise GhostError(
                f"--{role}-column is for a table, Parquet, Arrow or .npz file, "
                f"but {self.path} has no columns"
            )
        if given.image_root and not Path(given.image_root).is_dir():
            raise GhostError(f"--image-root {given.image_root} is not a folder")


def find_source(source: str) -> Source:
    if source in BUILTIN_NAMES:
        return Source("builtin", Path(source))
    if repository := hub_repository(source):
        return _folder_source(hub.download(repository))
    # A linked file keeps its own name and folder: a download cache's target has neither.
    path = Path(os.path.expanduser(source)).absolute()  # noqa: PTH111 (Path's raises on '~x')
    if not source or not path.exists():
        raise GhostError(
            f"{source!r} does not exist, and is not a built-in set ({', '.join(BUILTIN_NAMES)})"
        )
    if path.is_dir():
        return _folder_source(path.resolve())
    path = path.parent.resolve() / path.name
    if path.suffix.lower() in SETTINGS_SUFFIXES:
        return Source("boxes", path.parent, walk(path.parent))
    if archive_suffix(path.name):
        return _archive_source(path)
    if not (form := FORM_OF_SUFFIX.get(path.suffix.lower())):
        raise GhostError(
            f"cannot audit {source}: a source is a folder, a zip or tar archive, or a .csv, .tsv, "
            ".txt, .jsonl, .json, .parquet, .arrow or .npz file"
        )
    return Source(form, path)


def _of_form(files: list[str], form: str) -> list[str]:
    suffixes = tuple(suffix for suffix, its_form in FORM_OF_SUFFIX.items() if its_form == form)
    # Hugging Face leaves the results of `map` and `filter` beside a saved set, as cache-*.arrow.
    return [
        file
        for file in files
        if file.lower().endswith(suffixes) and not file.rpartition("/")[2].startswith("cache-")
    ]


def _archive_source(path: Path) -> Source:
    tree = open_archive(path)
    by_folder = folder_labels(tree)
    if has_boxes(tree, by_folder):
        return Source("boxes", path)
    if tree.suffix != ".zip" and is_webdataset(tree.files, by_folder is not None):
        return Source("webdataset", path)
    if by_folder is None and (
        packed := [*_of_form(tree.files, "shards"), *_of_form(tree.files, "npz")]
    ):
        raise GhostError(
            f"{path} holds {quoted(packed, 3)}, which cannot be read in place; unpack it"
        )
    tables = labelling_tables(tree, by_folder)
    return Source("table" if tables else "folder", path, parts=tables)


def _folder_source(path: Path) -> Source:
    """Class folders; or else the tables, shards, archive or .npz file that the folder holds."""
    tree = Folder(path, files := walk(path))
    by_folder = folder_labels(tree)
    if has_boxes(tree, by_folder):
        return Source("boxes", path, files)
    if by_folder is None and (shards := _of_form(files, "shards")):
        return Source("shards", path, files, shards)
    if by_folder is None and len(arrays := _of_form(files, "npz")) == 1:
        return Source("npz", path / arrays[0])
    archives = [file for file in files if archive_suffix(file)]
    if by_folder is None and archives and sum(map(is_image_name, files)) <= len(archives) + 5:
        first = _archive_source(path / archives[0])
        if first.form == "webdataset":
            return Source(
                first.form, path, files, [f for f in archives if archive_suffix(f) in TAR_SUFFIXES]
            )
        if len(archives) > 1:
            raise GhostError(
                f"{path} holds several archives, {quoted(archives, 4)}; give one's path, or "
                "unpack them"
            )
        return first
    tables = labelling_tables(tree, by_folder)
    if len(tables) == 1 and not metadata_tables(tables):
        return Source("table", path / tables[0])
    return Source("table" if tables else "folder", path, files, tables)
