"""Distinct labels for a table of probabilities, whose groups may have any size."""

import unicodedata
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from ghost.errors import GhostError
from ghost.files.csv_in import Row, Sheet, quoted, read_sheet
from ghost.files.csv_out import unguard
from ghost.groups.assign import assign_distinct
from ghost.log import log

_ROUNDING = 1e-3  # a probability saved from half precision can pass 1 by this much


@dataclass(frozen=True)
class ProbabilityTable:
    groups: list[str]
    ids: list[str] | None
    classes: list[str]
    probabilities: np.ndarray  # [rows, classes]


def assign_by_group(probabilities: np.ndarray, groups: Sequence[Hashable]) -> dict[str, np.ndarray]:
    """`assign_distinct` for [rows, K], where `groups` names each row's group, in any order.

    Returns `labels`, `confidence`, `log_confidence` and `margin`, each with one value a row.
    """
    members: dict[Hashable, list[int]] = {}
    for row, group in enumerate(groups):
        members.setdefault(group, []).append(row)
    by_size: dict[int, list[Hashable]] = {}
    for group, rows in members.items():
        by_size.setdefault(len(rows), []).append(group)

    labels = np.empty(len(groups), dtype=np.int64)
    scores = {name: np.empty(len(groups)) for name in ("confidence", "log_confidence", "margin")}
    for names in by_size.values():
        batch = np.array([members[group] for group in names])
        result = assign_distinct(probabilities[batch], names=names)
        labels[batch] = result.labels
        for name, column in scores.items():
            column[batch] = getattr(result, name)[:, None]
    return {"labels": labels, **scores}


def assign_table(table: ProbabilityTable) -> pa.Table:
    """One row for each of the input, in its order."""
    groups = [group or row for row, group in enumerate(table.groups)]
    scores = assign_by_group(table.probabilities, groups)
    labels, classes = scores.pop("labels"), pa.array(table.classes)
    chosen = table.probabilities[np.arange(len(labels)), labels]
    # A tie for an item's own best class must not look like a change.
    is_best = chosen == table.probabilities.max(axis=1)
    alone = np.where(is_best, labels, table.probabilities.argmax(axis=1))
    return pa.table(
        {
            "group": table.groups,
            **({} if table.ids is None else {"id": table.ids}),
            "label": classes.take(labels),
            "probability": chosen,
            "label_alone": classes.take(alone),
            **scores,
        }
    )


def read_probabilities(
    path: Path, group_column: str = "group", id_column: str | None = None
) -> ProbabilityTable:
    """Every column of numbers but the group's and the id's is a class."""
    sheet = read_sheet(path, known=(group_column, id_column or "id"))
    group_at = _required(sheet, group_column, "--group-column")
    id_at = _required(sheet, id_column, "--id-column") if id_column else sheet.find("id")
    if id_at == group_at:
        id_at = None
    if not sheet.rows:
        raise GhostError(f"{path} has a header but no rows")

    columns = _class_columns(sheet, {group_at, id_at})
    groups = _group_names([row.cells[group_at] for row in sheet.rows])
    values = [
        [_probability(sheet, row, group, column) for column in columns]
        for row, group in zip(sheet.rows, groups, strict=True)
    ]
    return ProbabilityTable(
        groups=groups,
        ids=None if id_at is None else [unguard(row.cells[id_at]) for row in sheet.rows],
        classes=[unguard(sheet.header[column]) for column in columns],
        probabilities=np.array(values),
    )


def _required(sheet: Sheet, name: str, flag: str) -> int:
    position = sheet.find(name)
    if position is None:
        raise GhostError(
            f"{sheet.path} has no column {name!r}; pass {flag} with one of {quoted(sheet.header)}"
        )
    return position


def _group_names(cells: list[str]) -> list[str]:
    groups = [unguard(unicodedata.normalize("NFC", " ".join(cell.split()))) for cell in cells]
    if blanks := groups.count(""):
        log.warning(f"the group is blank in {blanks:,} of the rows, and each of those stands alone")
    first: dict[str, str] = {}
    for group in dict.fromkeys(groups):
        if first.setdefault(group.casefold(), group) != group:
            log.warning(f"{first[group.casefold()]!r} and {group!r} are taken as two groups")
    return groups


def _class_columns(sheet: Sheet, taken: set[int | None]) -> list[int]:
    others = [column for column in range(len(sheet.header)) if column not in taken]
    # A data frame saves its index as a first column with no name.
    for column in others:
        if column and not sheet.header[column] and any(r.cells[column].strip() for r in sheet.rows):
            raise GhostError(f"{sheet.path}: column {column + 1} has values but no class name")
    named = [column for column in others if sheet.header[column]]
    columns = [c for c in named if any(read_number(row.cells[c]) is not None for row in sheet.rows)]
    if remarks := [sheet.header[column] for column in named if column not in columns]:
        log.warning(f"columns with no numbers are not classes, and are left out: {quoted(remarks)}")
    if not columns:
        raise GhostError(f"{sheet.path} needs a column of probabilities for each class")
    name, count = Counter(sheet.header[column] for column in columns).most_common(1)[0]
    if count > 1:
        raise GhostError(f"{sheet.path} has {count} columns for the class {name!r}")
    return columns


def read_number(cell: str) -> float | None:
    text = cell.strip().replace(",", ".")  # between 0 and 1, a comma can only be a decimal mark
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        return None


def _probability(sheet: Sheet, row: Row, group: str, column: int) -> float:
    value = read_number(row.cells[column])
    if value is None or not 0 <= value <= 1 + _ROUNDING:
        raise GhostError(
            f"{sheet.where(row)}, group {group!r}: {row.cells[column]!r} in column "
            f"{sheet.header[column]!r} is not a probability from 0 to 1 (0% to 100%); if that "
            "column is not a class, remove it or name it with --id-column"
        )
    return value
