"""One text table of images: which of its columns is which, and where its files are."""

import posixpath
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ghost.dataset.columns import (
    IMAGE_NAMES,
    LABEL_NAMES,
    NO_LABEL,
    TAG_NAMES,
    Header,
    ReadOptions,
    named_like,
    read_splits,
    split_in,
)
from ghost.dataset.tags import tag_columns, tags_in
from ghost.errors import GhostError, NoLabelColumn
from ghost.files.csv_in import Sheet, column_key
from ghost.formats.label_studio_table import LabelStudioTable
from ghost.formats.locate import as_written, locate
from ghost.formats.parquet_table import ParquetTable
from ghost.formats.text_table import read_text_table
from ghost.formats.tree import Folder
from ghost.formats.walk import is_image_name, printable

ID_NAMES = ("id", "image_id", "img_id", "id_code", "file_id", "name")
_LABEL_STUDIO = (
    "annotation_id",
    "annotator",
    "id",
    "created_at",
    "updated_at",
    "lead_time",
    "agreement",
)
_BITS = {"0": 0, "1": 1, "0.0": 0, "1.0": 1, "false": 0, "true": 1}
_ROWS_TO_INSPECT = 100


class ImageTable:
    def __init__(self, tree: Folder, name: str, options: ReadOptions) -> None:
        self.tree, self.name, self.home = tree, name, posixpath.dirname(name)
        path, named = tree.path / name, filter(None, (options.label, options.image, options.split))
        known = [*IMAGE_NAMES, *LABEL_NAMES, *TAG_NAMES, *ID_NAMES, "split", *named]
        self.text: Any = (  # a TextTable, or one of those that take its place
            ParquetTable.read(path, tree.read(name))
            if name.endswith(".parquet")
            else LabelStudioTable.read(path, tree.read(name))
            if name.lower().endswith(".json")
            else read_text_table(path, tree.read(name), known)
        )
        self.sheet: Sheet = self.text.sheet
        sheet = self.sheet
        header = Header(path, sheet.header, sheet.column)
        self.tag_columns: list[str] = []  # with a 0 or 1 for a tag each
        self.columns, self.hot = self._roles(header, options)
        self.image_at = sheet.header.index(str(self.columns.image))
        self.several: set[int] = set()
        self.labels = self._labels()
        split = self.columns.split
        self.splits = read_splits(sheet.column(split), split, path) if split else None
        if options.split == "none":  # a copy with new splits must still correct that column
            with suppress(GhostError):
                split = header.split_column(replace(options, split=None), str(self.columns.image))
        self.split_at = None if split is None else sheet.header.index(split)
        if (
            self.columns.label
            and self.labels
            and all(map(is_image_name, self.labels[:_ROWS_TO_INSPECT]))
        ):
            raise NoLabelColumn(
                f"{path}: column {self.columns.label!r} names masks, such as {self.labels[0]!r}, "
                "which are audited if you give their set's folder; --label-column names classes"
            )

        if options.image_root:
            self.tree, self.home = Folder(Path(options.image_root)), ""
        splits: Sequence[str | None] = self.splits or [split_in(name)] * len(self.labels)
        hints: list[tuple[str | None, str]] = list(zip(splits, self.labels, strict=True))
        cells, where = (
            [row.cells[self.image_at] for row in sheet.rows],
            f"column {self.columns.image!r} of {path}",
        )
        self.files, self.was_searched = locate(self.tree, self.home, cells, hints, where)

    @property
    def has_named_labels(self) -> bool:
        return bool(self.hot or named_like([self.columns.label or ""], LABEL_NAMES))

    @property
    def holds_two_labels(self) -> bool:
        """Numbers would stop being numbers."""
        is_text = self.columns.label is not None and not all(map(_is_number, set(self.labels)))
        return bool(self.hot) or is_text

    def _roles(self, header: Header, options: ReadOptions) -> tuple[ReadOptions, list[str]]:
        """And the one-hot columns, if they stand for a column of labels."""
        first = self.sheet.rows[:_ROWS_TO_INSPECT]
        paths = [
            name
            for at, name in enumerate(header.names)
            if any(is_image_name(row.cells[at].strip().partition("?X-")[0]) for row in first)
        ]
        usual = named_like(header.names, IMAGE_NAMES)
        ids = named_like(header.names, ID_NAMES[1:-1]) or named_like(header.names, ID_NAMES)
        image = header.choose(
            "image", options.image, named_like(paths, IMAGE_NAMES), paths, usual, ids
        )
        if options.label or named_like(header.names, LABEL_NAMES):
            return header.complete(options, image, []), []
        others = [name for name in header.names if name not in (image, *paths, *ids)]
        if not named_like(others, TAG_NAMES) and len(set(others)) == len(others):
            self.tag_columns = tag_columns(others, self.sheet.column, options)
        if self.tag_columns:
            return header.complete(replace(options, label=NO_LABEL), image, []), []
        if len(hot := self._one_hot_columns()) > 1:
            return header.complete(replace(options, label=NO_LABEL), image, []), hot
        answers = set(header.names) - {*paths, *named_like(header.names, (*_LABEL_STUDIO, "split"))}
        return header.complete(
            options, image, sorted(answers) if "annotation_id" in header.names else []
        ), []

    def _one_hot_columns(self) -> list[str]:
        rows, header = self.sheet.rows, self.sheet.header
        places = [
            at
            for at, name in enumerate(header)
            if name and all(_bit(r.cells[at]) >= 0 for r in rows)
        ]
        sums = [sum(_bit(row.cells[at]) for at in places) for row in rows]
        return [header[at] for at in places] if sums.count(1) >= len(rows) / 2 else []

    def _labels(self) -> list[str]:
        if not self.hot:
            label = self.columns.label
            return (
                self.sheet.column(label) if label is not None else [NO_LABEL] * len(self.sheet.rows)
            )
        bits = zip(*map(self.sheet.column, self.hot), strict=True)
        marked = [[name for name, c in zip(self.hot, row, strict=True) if _bit(c)] for row in bits]
        self.several = {row for row, names in enumerate(marked) if len(names) > 1}
        return ["|".join(names) for names in marked]

    def cells(self, row: int, label: str | None) -> list[str]:
        """A row's, with this label if there is one."""
        cells, header = list(self.sheet.rows[row].cells), self.sheet.header
        if label is not None and self.columns.label is not None:
            cells[header.index(self.columns.label)] = label
        elif label is not None and self.hot:
            marked = [label] if label in self.hot else tags_in(label)
            if not set(marked) <= set(self.hot):
                raise GhostError(f"{self.sheet.path} has no column for the class {label!r}")
            spelling = {
                _bit(line.cells[header.index(n)]): line.cells[header.index(n)]
                for line in self.sheet.rows[:_ROWS_TO_INSPECT]
                for n in self.hot
            }
            for name in {self.labels[row], *marked} - {""}:
                cells[header.index(name)] = spelling.get(name in marked, str(int(name in marked)))
        return cells

    def add_split_column(self) -> None:
        self.text = self.text.with_column("split")
        self.sheet, self.split_at = self.text.sheet, len(self.sheet.header)

    def cell_for(self, cell: str, old: str, new: str, home: str, root: Path) -> str:
        """For a file that was `old` and is `new`, in the style of its cell.

        The table now lies in the folder `home` of a copy at `root`.
        """
        typed = cell.strip().replace("\\", "/")
        if typed == f"{self.tree.path}/{old}":
            return printable(f"{root}/{new}")
        if old == new and home == self.home:
            return cell
        if not self.was_searched:
            return printable(posixpath.relpath(new, home or "."))
        (*folders, name), old_folders = typed.split("/"), old.split("/")[:-1]
        *new_folders, new_name = printable(new).split("/")
        shared = len(posixpath.commonprefix([folders[::-1], old_folders[::-1]]))
        replaced = len(new_folders) if folders and shared == len(old_folders) else shared
        if new_name != posixpath.basename(old):
            name = new_name if is_image_name(name) else new_name.rpartition(".")[0]
        kept = folders[: len(folders) - shared]
        return "/".join([*kept, *new_folders[len(new_folders) - replaced :], name])

    def other_files(self) -> dict[int, list[str]]:
        """By column, the files that it names beside the images, such as masks."""
        found = {}
        for at, name in enumerate(self.sheet.header):
            if at == self.image_at or column_key(name) == column_key(self.columns.label or "\0"):
                continue
            cells = [row.cells[at] for row in self.sheet.rows]
            some = [cell for cell in cells if "." in cell and "\0" not in cell][:_ROWS_TO_INSPECT]
            if any(self.tree.has(as_written(self.tree, self.home, cell)) for cell in some):
                found[at] = [as_written(self.tree, self.home, cell) for cell in cells]
        return found


def _is_number(cell: str) -> bool:
    return not cell.strip("0123456789.-+ ") or _bit(cell) >= 0


def _bit(cell: str) -> int:
    return _BITS.get(cell.strip().lower(), -1)
