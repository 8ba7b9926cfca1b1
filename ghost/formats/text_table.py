"""A table as text, to be read and then changed line by line: CSV, a bare list, or JSON lines."""

import csv
import io
import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from ghost.errors import GhostError
from ghost.files.csv_in import Row, Sheet, column_key, parse_sheet, text_lines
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
    kind: Literal["csv", "list", "json"]

    @property
    def has_header(self) -> bool:
        return self.sheet.header != [str(n + 1) for n in range(len(self.sheet.header))]

    def with_column(self, name: str) -> "TextTable":
        """A last one, with blank cells."""
        rows = [row._replace(cells=[*row.cells, ""]) for row in self.sheet.rows]
        sheet, lines = (
            replace(self.sheet, header=[*self.sheet.header, name], rows=rows),
            [*self.lines],
        )
        if self.kind == "csv":
            filler = f" \t\r\n{sheet.delimiter}"
            at = max(n for n in range(rows[0].line - 1) if lines[n].strip(filler))
            lines[at] = _csv_line(sheet, sheet.header) + _line_end(lines[at])
        return replace(self, sheet=sheet, lines=lines)

    def is_like(self, other: object) -> bool:
        """Whether a line of one means the same in the other."""
        if not isinstance(other, TextTable) or other.kind != self.kind:
            return False
        first, second = ((t.sheet.header, t.sheet.delimiter) for t in (self, other))
        return self.kind == "json" or first == second

    def row_with(self, number: int, cells: list[str]) -> str:
        """A row's line with these cells, without its end."""
        if self.kind != "json":
            return _csv_line(self.sheet, cells) if self.kind == "csv" else " ".join(cells).strip()
        row = self.sheet.rows[number]
        record = json.loads(line := self.lines[row.line - 1])
        for key, old, new in zip(self.sheet.header, row.cells, cells, strict=True):
            if new != old:
                record[key] = value_like(self._examples.get(key, ""), new)
        return json.dumps(record, ensure_ascii=line.isascii())

    @cached_property
    def _examples(self) -> dict[str, Any]:
        """A value of each key of the JSON lines, to tell numbers from text by."""
        records = (json.loads(self.lines[row.line - 1]) for row in self.sheet.rows)
        return {k: v for record in records for k, v in record.items() if v not in (None, "")}

    def rewritten(
        self, changed: dict[int, list[str] | None], appended: Sequence[str] = ()
    ) -> bytes:
        """With new cells for some rows, or None to drop one. Every other line stays as it is."""
        lines = list(self.lines)
        for number, cells in changed.items():
            row = self.sheet.rows[number]
            if cells != row.cells:
                end = _line_end(lines[row.last_line - 1])
                text = self.row_with(number, cells) + end if cells else ""
                lines[row.line - 1 : row.last_line] = [text, *[""] * (row.last_line - row.line)]
        text, end = "".join(lines), _line_end(self.lines[0]) or "\n"
        if appended:
            text += end * bool(text and not _line_end(text)) + "".join(x + end for x in appended)
        return self.start + text.encode()


def _line_end(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def read_text_table(path: Path, content: bytes, known: Collection[str]) -> TextTable:
    """Columns with no header are named 1, 2 and so on."""
    lines, start = text_lines(path, content), BYTE_ORDER_MARK * content.startswith(BYTE_ORDER_MARK)
    if path.suffix.lower() == ".jsonl":
        return TextTable(_json_lines(path, lines), lines, start, "json")
    filled = [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]
    for pattern in (_PATH_FIRST, _PATH_LAST):
        first = [line for _, line in filled[:50]]
        bare = [line for line in first if not pattern.fullmatch(line)]  # images with no tags
        if (
            len(bare) < len(first) / 2
            and all(is_image_name(line) and " " not in line for line in bare)
            and not _is_delimited(filled[0][1])
        ):
            found = [
                (n, (m.groups() if (m := pattern.fullmatch(line)) else _bare(line, pattern)))
                for n, line in filled
            ]
            sheet = Sheet(path, ["1", "2"], [Row(n, n, list(cells)) for n, cells in found], " ")
            return TextTable(sheet, lines, start, "list")
    if path.suffix.lower() == ".txt" and _are_ids([line for _, line in filled[:50]], known):
        sheet = Sheet(path, ["1"], [Row(n, n, [line]) for n, line in filled], " ")
        return TextTable(sheet, lines, start, "list")
    sheet = parse_sheet(
        path, lines, known, is_data=lambda cells: any(is_image_name(c.strip()) for c in cells)
    )
    return TextTable(sheet, lines, start, "csv")


def _are_ids(lines: list[str], known: Collection[str]) -> bool:
    """Whether each line is one name with no extension, as in Food-101's lists."""
    is_plain = not any(re.search("[,;\t]", line) or is_image_name(line) for line in lines)
    return is_plain and bool(lines) and column_key(lines[0]) not in map(column_key, known)


def _bare(line: str, pattern: re.Pattern[str]) -> tuple[str, str]:
    return ("", line) if pattern is _PATH_LAST and is_image_name(line) else (line, "")


def _is_delimited(line: str) -> bool:
    cells = re.split("[,;\t]", line)
    return len(cells) > 1 and any(is_image_name(cell.strip(' "')) for cell in cells)


def _csv_line(sheet: Sheet, cells: list[str]) -> str:
    def written(texts: list[str]) -> str:
        csv.writer(text := io.StringIO(), delimiter=sheet.delimiter).writerow(texts)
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
    return (
        value if isinstance(value, str) else "" if value is None else json.dumps(value, default=str)
    )


def value_like(old: Any, cell: str) -> Any:
    """A cell as a JSON value of the kind that it replaces."""
    try:
        return cell if isinstance(old, str) else json.loads(cell)
    except ValueError:
        return cell
