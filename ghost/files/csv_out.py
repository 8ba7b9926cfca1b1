"""CSV files in which users' text stays text when a spreadsheet opens them."""

import csv
import re
from pathlib import Path

import pyarrow as pa

from ghost.files.atomic import atomic

# Leading apostrophes are part of the pattern, so that `unguard` undoes `guard` for any text.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unguard(text: str) -> str:
    return text[1:] if guard(text[1:]) == text else text


def _cell(value: object) -> object:
    if isinstance(value, str):
        return guard(value)
    if isinstance(value, list):
        return guard(" ".join(str(_cell(part)) for part in value))
    return f"{value:.6g}" if isinstance(value, float) else value


def write_csv(path: Path, table: pa.Table) -> None:
    with atomic(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(guard, table.column_names))
        for batch in table.to_batches(max_chunksize=65_536):
            writer.writerows(zip(*(map(_cell, c.to_pylist()) for c in batch.columns), strict=True))
