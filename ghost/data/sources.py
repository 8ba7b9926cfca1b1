"""Tells which form a source has, and lists it with that form's reader."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from ghost.data.builtin import BUILTIN_NAMES
from ghost.data.columns import Columns
from ghost.data.listing import Listing
from ghost.data.walk import is_image_name, printable, walk
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.formats.folder import class_depth, class_of, list_folder
from ghost.formats.job import CHANGE_LOG
from ghost.formats.npz import list_npz
from ghost.formats.official import list_builtin
from ghost.formats.shards import list_shards
from ghost.formats.table import list_table

FORM_OF_SUFFIX = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), "table"),
    **dict.fromkeys((".parquet", ".pq", ".arrow", ".feather", ".ipc"), "shards"),
    ".npz": "npz",
}


@dataclass(frozen=True)
class Source:
    form: str  # builtin, folder, table, shards or npz
    path: Path  # absolute; for a built-in set, its name
    files: list[str] = field(default_factory=list)  # all that a folder holds, relative to it

    @property
    def location(self) -> str:
        """What finds this source again, from any working directory."""
        return str(self.path)

    @property
    def name(self) -> str:
        return printable(self.path.name if self.files else self.path.stem)

    def shards(self) -> tuple[Path, list[str]]:
        """A folder, and the Parquet or Arrow files under it."""
        if not self.files:
            return self.path.parent, [self.path.name]
        return self.path, _of_form(self.files, "shards")

    def refuse_inside(self, out: Path) -> None:
        """Results in the source would change it, and be read as a class by the next audit."""
        if self.form != "builtin" and out.resolve().is_relative_to(self.path.resolve()):
            raise GhostError(
                f"{out} lies inside the source {self.path}, which is never written to; "
                "choose an --out elsewhere"
            )

    def listing(self, given: Columns) -> Listing:
        if self.form == "table":
            return list_table(self.path, given)
        if self.form == "shards":
            return list_shards(*self.shards(), given)
        if self.form == "npz":
            return list_npz(self.path, given)
        if roles := [role for role, column in vars(given).items() if column]:
            raise GhostError(
                f"--{roles[0]}-column is for a table, Parquet, Arrow or .npz file, "
                f"but {self.path} has no columns"
            )
        if self.form == "builtin":
            return list_builtin(self.location)
        listing = list_folder(self.path, self.files)
        if tables := _top_tables(self.files):
            listing.warnings.append(
                f"the labels are the folders' names, and {quoted(tables)} is not read; "
                "to audit a table, give its own path"
            )
        return listing


def log_beside(file: str) -> str:
    """The name of the change log of a corrected set that is one file."""
    return f"{Path(file).stem}.{CHANGE_LOG}"


def find_source(source: str) -> Source:
    if source in BUILTIN_NAMES:
        return Source("builtin", Path(source))
    # A linked file keeps its own name and folder: a download cache's target has neither.
    path = Path(os.path.expanduser(source)).absolute()  # noqa: PTH111 (Path's raises on '~x')
    if not source or not path.exists():
        raise GhostError(
            f"{source!r} does not exist, and is not a built-in set ({', '.join(BUILTIN_NAMES)})"
        )
    if path.is_dir():
        return _folder_source(path.resolve())
    if not (form := FORM_OF_SUFFIX.get(path.suffix.lower())):
        raise GhostError(
            f"cannot audit {source}: a source is a folder of class folders, or a .csv, .tsv, "
            ".parquet, .arrow or .npz file"
        )
    return Source(form, path.parent.resolve() / path.name)


def _of_form(files: list[str], form: str) -> list[str]:
    suffixes = tuple(suffix for suffix, its_form in FORM_OF_SUFFIX.items() if its_form == form)
    # Hugging Face leaves the results of `map` and `filter` beside a saved set, as cache-*.arrow.
    return [
        file
        for file in files
        if file.lower().endswith(suffixes) and not file.rpartition("/")[2].startswith("cache-")
    ]


def _top_tables(files: list[str]) -> list[str]:
    """A .txt file is taken for notes, unless `ghost apply` wrote it."""
    top = [file for file in files if "/" not in file and not file.endswith(CHANGE_LOG)]
    return [f for f in _of_form(top, "table") if f[-4:].lower() != ".txt" or log_beside(f) in files]


def _folder_source(path: Path) -> Source:
    """Class folders; or else the shards, or the one .npz file or table, that the folder holds."""
    files = walk(path)
    tables = _top_tables(files)
    images = list(filter(is_image_name, files))
    depth = class_depth(images)
    has_classes = len({class_of(image, depth) for image in images} - {""}) > 1
    if not has_classes and _of_form(files, "shards"):
        return Source("shards", path, files)
    if not has_classes and len(archives := _of_form(files, "npz")) == 1:
        return Source("npz", path / archives[0])
    # Beside a corrected table, the images' folders still show the old labels.
    if len(tables) == 1 and (log_beside(tables[0]) in files or not has_classes):
        return Source("table", path / tables[0])
    return Source("folder", path, files)
