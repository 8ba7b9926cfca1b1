"""The one reader for tables that people type or save from a spreadsheet."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ghost.errors import GhostError

_DELIMITERS = "\t;,"  # a tie goes to the first: commas are the likeliest to be part of a cell
_ROWS_TO_INSPECT = 50
MAX_COLUMNS = 100_000


class Row(NamedTuple):
    line: int  # from 1, as an editor shows it
    last_line: int  # later than `line` where a quoted cell holds a line break
    cells: list[str]


@dataclass(frozen=True)
class Sheet:
    """The rows under the header that are not blank, each with one cell per header name."""

    path: Path
    header: list[str]
    rows: list[Row]
    delimiter: str
    is_spaced: bool = False

    def find(self, name: str) -> int | None:
        return find_column(self.header, name, self.path)

    def column(self, name: str) -> list[str]:
        position = self.find(name)
        if position is None:
            raise GhostError(
                f"{self.path} has no column {name!r}; its columns are {quoted(self.header)}"
            )
        return [row.cells[position] for row in self.rows]

    def where(self, row: Row) -> str:
        return f"{self.path}, line {row.line}"


def quoted(names: Collection[str], limit: int = 12) -> str:
    """Names for a message, with their spaces visible."""
    shown = ", ".join(map(repr, islice(names, limit)))
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def column_key(name: str) -> str:
    """What is left of a column's name without its case and word separators."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def find_column(header: list[str], name: str, path: Path) -> int | None:
    """The position of the column spelled `name`, or else of the one with its `column_key`."""
    matches = [i for i, cell in enumerate(header) if cell == name] or [
        i for i, cell in enumerate(header) if column_key(cell) == column_key(name)
    ]
    if len(matches) > 1:
        raise GhostError(f"{path} has {len(matches)} columns named {name!r}; rename all but one")
    return matches[0] if matches else None


def read_sheet(path: Path, known: Collection[str] = ()) -> Sheet:
    """Read a comma-, semicolon- or tab-separated UTF-8 file, with every cell as written.

    `known` are column names that the caller may look for; they tell the header from a title.
    """
    try:
        return parse_sheet(path, text_lines(path, path.read_bytes()), known)
    except OSError as error:
        raise GhostError(f"cannot read {path}: {error.strerror}") from error


def parse_sheet(
    path: Path,
    lines: list[str],
    known: Collection[str],
    is_data: Callable[[list[str]], bool] | None = None,
) -> Sheet:
    """If the first row `is_data`, there is no header, and the columns are named by number."""
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_COLUMNS and max(map(line.count, _DELIMITERS)) >= MAX_COLUMNS:
            raise GhostError(
                f"{path}, line {number}: over the limit of {MAX_COLUMNS:,} cells a row"
            )
    keys = {column_key(name) for name in known}
    delimiter = max(_DELIMITERS, key=lambda candidate: _fit(lines, candidate, keys))
    top = _top_rows(lines, delimiter) or list(islice(_parse(lines, delimiter, path=path), 1))
    if not top:
        raise GhostError(f"{path} has no rows")
    first = _header_row(top, keys)
    has_header = not (is_data and is_data(first.cells))
    first = first if has_header else next(row for row in top if is_data and is_data(row.cells))
    # In a file typed as "a, b, c" the space belongs to the separator.
    spaced = len(first.cells) > 1 and all(cell.startswith(" ") for cell in first.cells[1:])
    body = [row for row in _parse(lines, delimiter, spaced, path=path) if row.line >= first.line]
    head = (
        body.pop(0)
        if has_header
        else Row(first.line, 0, [str(n + 1) for n in range(max(map(_filled_width, body)))])
    )
    header = [cell.strip() for cell in head.cells[: _filled_width(head)]]
    for row in body:
        if len(row.cells) == len(header):
            continue
        if _filled_width(row) > len(head.cells):
            raise GhostError(
                f"{path}, line {row.line}: {_filled_width(row)} cells, but the header on line "
                f"{head.line} has {len(header)}; put double quotes around a cell that holds "
                f"{delimiter!r}"
            )
        header += [""] * (_filled_width(row) - len(header))
    for row in body:
        row.cells[len(header) :] = [""] * (len(header) - len(row.cells))
    return Sheet(path, header, body, delimiter, spaced)


def text_lines(path: Path, content: bytes) -> list[str]:
    with suppress(UnicodeDecodeError):
        if b"\0" not in content:
            return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", newline="").readlines()
    raise GhostError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'")


def _parse(
    lines: list[str], delimiter: str, spaced: bool = False, path: Path | None = None
) -> Iterator[Row]:
    """Rows that are not blank. Strict about quotes when there is a `path` to blame."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=bool(path))
    line = 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield Row(line, reader.line_num, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error) and reader.line_num == line:
            raise GhostError(
                f"{path}, line {line}: a cell is over the limit of {csv.field_size_limit():,} "
                "characters"
            ) from error
        raise GhostError(
            f"{path}, line {line}: a double quote is not closed at the end of its cell ({error})"
        ) from error


def _top_rows(lines: list[str], delimiter: str) -> list[Row]:
    rows: list[Row] = []
    with suppress(GhostError):  # the strict reading reports it, if this delimiter wins
        rows.extend(islice(_parse(lines, delimiter), _ROWS_TO_INSPECT))
    return rows


def _filled_width(row: Row) -> int:
    return max(i for i, cell in enumerate(row.cells, 1) if cell.strip())


def _known_names(row: Row, keys: set[str]) -> int:
    return len(keys & {column_key(cell.strip(' "')) for cell in row.cells})


def _usual_width(rows: list[Row]) -> tuple[int, int]:
    """The commonest number of cells above one, and how many rows have it."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return widths.most_common(1)[0] if widths else (1, 0)


def _fit(lines: list[str], delimiter: str, keys: set[str]) -> tuple[int, int]:
    rows = [row for row in _top_rows(lines, delimiter) if len(row.cells) > 1]
    return max((_known_names(row, keys) for row in rows), default=0), _usual_width(rows)[1]


def _header_row(rows: list[Row], keys: set[str]) -> Row:
    """The first row with two known names, or else the first that spans the table."""
    named = max(rows, key=lambda row: _known_names(row, keys))
    if _known_names(named, keys) > 1:
        return named
    filled = [sum(bool(cell.strip()) for cell in row.cells) for row in rows]
    usual = Counter(count for count in filled if count > 1).most_common(1)
    needed = usual[0][0] if usual else 1
    # A data frame's index column has no name, so a header may start with one blank cell.
    return next(
        row
        for row, count in zip(rows, filled, strict=True)
        if count + (not row.cells[0].strip()) >= needed
    )
