"""A table as text, to be read and then changed line by line: CSV, a bare list, or JSON lines."""

import csv
import io
import json
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ghost.errors import GhostError
from ghost.files.csv_in import Row, Sheet, parse_sheet, text_lines
from ghost.formats.walk import IMAGE_SUFFIXES, is_image_name

BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_IMAGE = rf".*?(?:{'|'.join(map(re.escape, IMAGE_SUFFIXES))})"
_PATH_FIRST = re.compile(rf"({_IMAGE}) +([^,;\t].*)", re.IGNORECASE)
_PATH_LAST = re.compile(rf"([^ ,;\t]+) +([^,;\t]*/{_IMAGE}|\S{_IMAGE})", re.IGNORECASE)


@dataclass(frozen=True)
class TextTable:
    sheet: Sheet
    lines: list[str]
    start: bytes  # a byte-order mark, or nothing
    render: Callable[[Row, list[str]], str]  # a row with these new cells, without its line's end

    def rewritten(self, changed: dict[int, list[str] | None]) -> bytes:
        """With new cells for some rows, or None to drop one. Every other line stays as it is."""
        lines = list(self.lines)
        for number, cells in changed.items():
            row = self.sheet.rows[number]
            if cells != row.cells:
                last = lines[row.last_line - 1]
                text = self.render(row, cells) + last[len(last.rstrip("\r\n")) :] if cells else ""
                lines[row.line - 1 : row.last_line] = [text, *[""] * (row.last_line - row.line)]
        return self.start + "".join(lines).encode()


def read_text_table(path: Path, content: bytes, known: Collection[str]) -> TextTable:
    """Columns with no header are named 1, 2 and so on."""
    lines, start = text_lines(path, content), BYTE_ORDER_MARK * content.startswith(BYTE_ORDER_MARK)
    if path.suffix.lower() == ".jsonl":
        return TextTable(
            sheet := _json_lines(path, lines), lines, start, partial(_json_line, sheet, lines)
        )
    filled = [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]
    for pattern in (_PATH_FIRST, _PATH_LAST):
        if (
            filled
            and all(pattern.fullmatch(line) for _, line in filled[:50])
            and not _is_delimited(filled[0][1])
        ):
            found = [
                (n, (m.groups() if (m := pattern.fullmatch(line)) else (line, "")))
                for n, line in filled
            ]
            sheet = Sheet(path, ["1", "2"], [Row(n, n, list(cells)) for n, cells in found], " ")
            return TextTable(sheet, lines, start, lambda _, cells: " ".join(cells))
    sheet = parse_sheet(
        path, lines, known, is_data=lambda cells: any(is_image_name(c.strip()) for c in cells)
    )
    return TextTable(sheet, lines, start, partial(_csv_line, sheet))


def _is_delimited(line: str) -> bool:
    cells = re.split("[,;\t]", line)
    return len(cells) > 1 and any(is_image_name(cell.strip(' "')) for cell in cells)


def _csv_line(sheet: Sheet, row: Row, cells: list[str]) -> str:
    def written(own: list[str]) -> str:
        csv.writer(text := io.StringIO(), delimiter=sheet.delimiter).writerow(own)
        return text.getvalue().removesuffix("\r\n")

    if not sheet.is_spaced:
        return written(cells)
    return f"{sheet.delimiter} ".join(written([cell]) if cell else "" for cell in cells)


def _json_lines(path: Path, lines: list[str]) -> Sheet:
    records = {}
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                records[number] = dict(json.loads(line).items())
        except (ValueError, AttributeError, RecursionError) as error:
            raise GhostError(f"{path}, line {number}: not a JSON object ({error})") from error
    if not records:
        raise GhostError(f"{path} has no rows")
    header = list(dict.fromkeys(key for record in records.values() for key in record))
    rows = [
        Row(n, n, [cell_of(record.get(key)) for key in header]) for n, record in records.items()
    ]
    return Sheet(path, header, rows, "")


def cell_of(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def value_like(old: Any, cell: str) -> Any:
    """A cell as a JSON value of the kind that it replaces."""
    try:
        return cell if isinstance(old, str) else json.loads(cell)
    except ValueError:
        return cell


def _json_line(sheet: Sheet, lines: list[str], row: Row, cells: list[str]) -> str:
    record = json.loads(line := lines[row.line - 1])
    for key, old, new in zip(sheet.header, row.cells, cells, strict=True):
        if new != old:
            record[key] = value_like(record.get(key), new)
    return json.dumps(record, ensure_ascii=line.isascii())
