"""The counts and tables of the page's findings."""

import math
from collections import Counter
from typing import Any

import numpy as np
import pyarrow.compute as pc

from ghost.analysis.sanity import sanity_cells
from ghost.analysis.verdicts import VERDICTS
from ghost.checks.flaws import FLAWS, flaw_matrix
from ghost.checks.spares import spare_copies
from ghost.files.csv_in import read_sheet
from ghost.files.csv_out import unguard
from ghost.presentation.selection import MOST_CLASSES_IN_A_SQUARE
from ghost.presentation.table import PageTable
from ghost.results import layout
from ghost.results.rows import split_names
from ghost.results.store import class_numbers

TOP_PAIRS = 100


def overview(page: PageTable) -> dict[str, Any]:
    store, table = page.store, page.table
    counted = sanity_cells(table.take(page.lists["matrix"]))
    places = (class_numbers(counted[c], store.classes).tolist() for c in ("label", "ghost_class"))
    cells = dict(zip(zip(*places, strict=True), counted["count"].to_pylist(), strict=True))
    by_class = _tallies(page, "label", store.classes)
    flawed = flaw_matrix(table["flaws"])[page.lists["flaws"]]
    return {
        "classes": store.classes,
        "images": len(page.lists["all"]),
        "noun": store.task.noun,
        "verdicts": sum((row["verdicts"] for row in by_class), Counter()),
        "by_split": _tallies(page, "split", split_names(store)),
        "by_class": sorted(by_class, key=lambda row: -row["estimate"]),
        "totals": {name: len(np.unique(rows)) for name, rows in page.lists.items()},
        "flaws": dict(zip(FLAWS, flawed.sum(axis=0).tolist(), strict=True)),
        "spare_copies": len(page.lists["copies"]) - len(page.copies),
        "leaks": len(spare_copies(page.copies, store.is_train, leaks_only=True, is_kept={})),
        "overlap": _overlap(page),
        "cells": cells,
        "square": len(store.classes) <= MOST_CLASSES_IN_A_SQUARE,
        "most_pairs": TOP_PAIRS,
        "shade": lambda count: round(math.log(count) / math.log(max(10, *cells.values())), 2),
    }


def _tallies(page: PageTable, column: str, names: list[str]) -> list[dict[str, Any]]:
    table = page.table.slice(0, len(page.lists["all"]))
    table = table.filter(pc.not_equal(table["decision"], "drop").fill_null(True))
    groups, verdicts = (
        class_numbers(table[column], names),
        class_numbers(table["verdict"], [*VERDICTS]),
    )
    shape = len(names), len(VERDICTS)
    counts = np.bincount(groups * shape[1] + verdicts, minlength=math.prod(shape)).reshape(shape)
    estimates = np.bincount(groups, table["p_wrong"].fill_null(0).to_numpy(), len(names))
    return [
        {
            "name": name,
            "images": sum(own),
            "estimate": estimate,
            "verdicts": Counter(dict(zip(VERDICTS, own, strict=True))),
        }
        for name, own, estimate in zip(names, counts.tolist(), estimates.tolist(), strict=True)
        if sum(own)
    ]


def _overlap(page: PageTable) -> list[dict[str, Any]]:
    if not (path := page.store.folder / layout.OVERLAP_CSV).exists():
        return []
    sheet, numbers = read_sheet(path), {name: k for k, name in enumerate(page.store.classes)}
    rows = (dict(zip(sheet.header, map(unguard, row.cells), strict=True)) for row in sheet.rows)
    return [
        {
            "a": numbers[row["class_a"]],
            "b": numbers[row["class_b"]],
            "images": int(row["a_like_b"]) + int(row["b_like_a"]),
            "share": float(row["share_of_a"]),
            "advice": row["advice"].replace("_", " "),
        }
        for row in rows
        if row["class_a"] in numbers and row["class_b"] in numbers
    ]
