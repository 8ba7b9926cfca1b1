"""Changes to the rows of a set's tables, among which rows may move."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from ghost.dataset.columns import NO_SPLIT, split_in_cell
from ghost.errors import GhostError
from ghost.formats.image_table import ImageTable
from ghost.formats.request import WriteRequest
from ghost.formats.table_splits import SplitFlags


class TableEditor:
    def __init__(self, request: WriteRequest, tables: list[ImageTable]) -> None:
        self.request, self.tables = request, tables
        self.changed: dict[ImageTable, dict[int, list[str] | None]] = defaultdict(dict)
        self.destinations: dict[tuple[ImageTable, int], str] = {}
        self.added: list[tuple[str, Any]] = []
        self.flags = {table: SplitFlags.of(table.sheet) for table in tables}
        self.spellings = {
            split_in_cell(row.cells[table.split_at]): row.cells[table.split_at]
            for table in tables
            if table.split_at is not None
            for row in table.sheet.rows
        }

    def cells(self, table: ImageTable, row: int) -> list[str]:
        """A row's, to be changed in place."""
        return self.changed[table].setdefault(row, list(table.sheet.rows[row].cells)) or []

    def drop(self, table: ImageTable, row: int) -> None:
        self.changed[table][row] = None

    def relabel(self, table: ImageTable, row: int, label: str, others: Mapping[str, str]) -> None:
        """`others` has the cells of more columns that change with the label."""
        self.changed[table][row] = table.cells(row, label)
        self.set_cells(table, row, others)

    def set_cells(self, table: ImageTable, row: int, cells: Mapping[str, str]) -> None:
        """By column."""
        for name in cells.keys() & table.sheet.header:
            self.cells(table, row)[table.sheet.header.index(name)] = cells[name]

    def add(self, table: ImageTable, like: int, cells: list[str], name: str) -> None:
        """A new row in the style of another, at the end of the table of that name."""
        self.added.append((name, table.text.row_with(like, cells)))

    def set_split(self, table: ImageTable, row: int, split: str) -> None:
        if (flags := self.flags[table]) and split not in (NO_SPLIT, flags.splits[row]):
            self.set_cells(table, row, flags.cells(split))
        if (at := table.split_at) is not None and split != NO_SPLIT:
            cells = self.cells(table, row)
            if split_in_cell(cells[at]) != split:
                cells[at] = self.spellings.get(split, split)

    def move(self, table: ImageTable, row: int, name: str) -> None:
        """To the end of the table of that name, which is made if need be."""
        if name != table.name:
            self.destinations[table, row] = name

    def point(self, table: ImageTable, row: int, at: int, old: str, new: str) -> None:
        """Make a cell that named the file `old` name `new`, in the copy."""
        name = self.destinations.get((table, row), table.name)
        home = posixpath.dirname(name) if not self.request.options.image_root else ""
        cell = table.cell_for(table.sheet.rows[row].cells[at], old, new, home, self.request.home)
        if cell != table.sheet.rows[row].cells[at]:
            self.cells(table, row)[at] = cell

    def contents(self) -> dict[str, bytes | None]:
        """By name. None is for one of several tables that has no row left."""
        by_name = {table.name: table for table in self.tables}
        arrivals: dict[str, list[Any]] = defaultdict(list)
        models = dict(by_name)
        for (table, row), name in self.destinations.items():
            is_taken = name not in by_name and self.request.match.tree.has(name)
            if (is_taken and not self.request.match.single_file) or not table.text.is_like(
                models.setdefault(name, table).text
            ):
                raise GhostError(
                    f"rows cannot move from {table.name!r} to {name!r}, whose columns differ"
                )
            if cells := self.cells(table, row):
                arrivals[name].append(table.text.row_with(row, cells))
            self.drop(table, row)
        for name, line in self.added:
            arrivals[name].append(line)
        found: dict[str, bytes | None] = {}
        for name, table in models.items():
            rows = range(len(table.sheet.rows))
            changed = self.changed[table] if name in by_name else dict.fromkeys(rows)
            is_empty = not arrivals[name] and not any(changed.get(row, True) for row in rows)
            is_spare = is_empty and len(models) > 1
            found[name] = None if is_spare else table.text.rewritten(changed, arrivals[name])
        return found
