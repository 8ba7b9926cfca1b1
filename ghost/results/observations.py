"""What dense heads observed in some of a set's images, kept in parts that jobs can share."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa

from ghost.dense.base import Observations
from ghost.files.arrow import DamagedFile, read_arrow, write_arrow

ByHead = dict[str, Observations]
WEIGHTS = "weights"


def write_part(path: Path, observed: ByHead, weights: bytes = b"") -> None:
    """One row, with a cell for each table. The sample's part also holds what was learnt from it."""
    cells = {WEIGHTS: pa.array([weights], pa.large_binary())}
    for head, tables in observed.items():
        for name, table in tables.items():
            columns = [column.combine_chunks() for column in table.columns]
            rows = pa.StructArray.from_arrays(columns, table.column_names)
            cells[f"{head}.{name}"] = pa.LargeListArray.from_arrays([0, len(table)], rows)
    write_arrow(path, pa.table(cells), classes=[], settings={})


def has_part(path: Path) -> bool:
    try:
        read_arrow(path)
    except DamagedFile:
        return False
    return True


def read_weights(path: Path) -> bytes:
    return read_arrow(path)[0][WEIGHTS][0].as_py()


def read_part(path: Path) -> ByHead:
    cells, observed = read_arrow(path)[0].drop_columns(WEIGHTS), ByHead()
    for column in cells.column_names:
        head, name = column.split(".", 1)
        observed.setdefault(head, {})[name] = pa.Table.from_struct_array(cells[column][0].values)
    return observed


def joined(parts: Iterable[ByHead]) -> ByHead:
    """Put the rows of each head's tables together."""
    tables: dict[str, dict[str, list[pa.Table]]] = {}
    for part in parts:
        for head, observations in part.items():
            for name, table in observations.items():
                tables.setdefault(head, {}).setdefault(name, []).append(table)
    return {
        head: {
            name: pa.concat_tables(pieces, promote_options="permissive").combine_chunks()
            for name, pieces in named.items()
        }
        for head, named in tables.items()
    }
