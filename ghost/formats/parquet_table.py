"""A small Parquet table of paths, such as metadata.parquet, read and changed as a text table is."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ghost.dataset.cells import as_text, value_of
from ghost.errors import GhostError
from ghost.files.csv_in import Row, Sheet
from ghost.formats.text_table import cell_of


@dataclass(frozen=True)
class ParquetTable:
    path: Path
    table: pa.Table
    has_header = True

    @classmethod
    def read(cls, path: Path, content: bytes) -> "ParquetTable":
        try:
            return cls(path, pq.ParquetFile(pa.BufferReader(content)).read())
        except pa.ArrowException as error:
            raise GhostError(f"cannot read {path} as Parquet: {error}") from error

    @cached_property
    def sheet(self) -> Sheet:
        columns = [self._texts(name) for name in self.table.column_names]
        rows = [Row(n, n, list(cells)) for n, cells in enumerate(zip(*columns, strict=True), 1)]
        return Sheet(self.path, self.table.column_names, rows, "")

    def _texts(self, name: str) -> list[str]:
        try:
            return as_text(self.table[name].combine_chunks(), name, self.path)
        except GhostError:  # lists and the like
            return [cell_of(value) for value in self.table[name].to_pylist()]

    def with_column(self, name: str) -> "ParquetTable":
        return ParquetTable(self.path, self.table.append_column(name, [[""] * len(self.table)]))

    def is_like(self, other: object) -> bool:
        return isinstance(other, ParquetTable) and other.table.schema == self.table.schema

    def row_with(self, number: int, cells: list[str]) -> dict:
        [record] = self.table.slice(number, 1).to_pylist()
        old = self.sheet.rows[number].cells
        for field, before, cell in zip(self.table.schema, old, cells, strict=True):
            if cell != before:
                kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
                try:
                    record[field.name] = value_of(cell, kind)
                except (ValueError, pa.ArrowException) as error:
                    raise GhostError(
                        f"column {field.name!r} of {self.path} cannot hold {cell!r}"
                    ) from error
        return record

    def rewritten(
        self, changed: dict[int, list[str] | None], appended: Sequence[dict] = ()
    ) -> bytes:
        records = [
            self.row_with(number, cells) if (cells := changed.get(number)) else record
            for number, record in enumerate(self.table.to_pylist())
            if changed.get(number, True)
        ]
        table = pa.Table.from_pylist([*records, *appended], self.table.schema)
        pq.write_table(table, file := pa.BufferOutputStream())
        return file.getvalue().to_pybytes()
