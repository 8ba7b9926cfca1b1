"""What the page's templates show of an audit: the findings, and the tables under them."""

import math
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.analysis.sanity import sanity_cells
from ghost.checks.flaws import FLAWS, flaw_matrix
from ghost.files.csv_in import read_sheet
from ghost.files.csv_out import unguard
from ghost.presentation import charts
from ghost.presentation.problems import Findings, findings_of
from ghost.presentation.scene_pictures import ScenePictures
from ghost.presentation.selection import MOST_CLASSES_IN_A_SQUARE
from ghost.presentation.table import PageTable
from ghost.presentation.thumbnails import thumbnail
from ghost.results import layout
from ghost.results.reviewed_proposals import PROPOSED_KINDS
from ghost.results.store import class_numbers

TOP_PAIRS = 100
EXAMPLES, EXAMPLE_SIDE = 4, 112
# Where on the page each kind of problem is dealt with.
VIEWS = {
    "labels": "suspects",
    "conflicts": "copies=conflicts",
    "leaks": "copies=leaks",
    "related": "copies=related",
    "copies": "copies",
    "strangers": "strangers",
    "flaws": "flaws",
    "ambiguous": "suspects=ambiguous",
    "unlabelled": "unlabelled",
    **{kind: f"proposals={kind}" for kind in PROPOSED_KINDS},
}


def summary_facts(
    findings: Findings, bars: dict[str, charts.Bars], examples: Callable[[str], list[str]]
) -> dict[str, Any]:
    """For summary.html.j2, with `map_facts`. `examples` gives base64 pictures of a problem."""
    return {
        "findings": findings,
        "examples": {problem.kind: examples(problem.kind) for problem in findings.problems},
        "bars": bars,
    }


def table_bars(table: pa.Table) -> dict[str, charts.Bars]:
    return {
        "errors_by_class": charts.errors_by_class(table),
        "class_balance": charts.class_balance(table),
    }


def audit_bars(page: PageTable) -> dict[str, charts.Bars]:
    """A set of masks has no label for each image, and counts its pixels instead."""
    table, proposed = page.remaining, page.proposals.by_class()
    if not page.store.has_masks:
        return table_bars(table) | {"errors_by_class": charts.errors_by_class(table, proposed)}
    return {
        "errors_by_class": charts.errors_by_class(table.slice(0, 0), proposed),
        "class_balance": charts.pixel_balance({row.name: row.pixels for row in _pixels(page)}),
    }


class PixelCount(NamedTuple):
    name: str
    images: int
    pixels: Counter[str]  # by split


def _pixels(page: PageTable) -> list[PixelCount]:
    """For each class of the masks, the largest first, over the images that stay."""
    if not page.scenes or (masks := page.scenes.masks) is None:
        return []
    index, stays = page.scenes.index, masks.usable
    if not page.store.has_boxes:
        stays = stays & pc.is_in(index["id"], page.remaining["id"].combine_chunks()).to_numpy()
    counts, splits = masks.counts[stays], index["split"].filter(stays).to_numpy()
    sums = {split: counts[splits == split].sum(axis=0) for split in charts.in_split_order(splits)}
    rows = [
        PixelCount(name, images, Counter({split: int(part[k]) for split, part in sums.items()}))
        for k, (name, images) in enumerate(
            zip(masks.classes, np.count_nonzero(counts, axis=0).tolist(), strict=True)
        )
    ]
    return sorted(rows, key=lambda row: -row.pixels.total())


def map_facts(feature_map: charts.FeatureMap | None, table: pa.Table) -> dict[str, Any]:
    if feature_map is None:
        return {"feature_map": None}
    facts = {
        "classes": {name: _dots(part) for name, part in feature_map.by_class(table).items()},
        "suspects": _dots(feature_map.suspects(table)),
        "sample": len(feature_map.rows) if len(feature_map.rows) < len(table) else None,
        "size": charts.MAP_SIZE,
    }
    return {"feature_map": facts}


def _dots(points: np.ndarray) -> str:
    """An SVG path whose round line ends are the dots."""
    return "".join(f"M{x} {y}h0" for x, y in points.tolist())


def audit_findings(page: PageTable) -> Findings:
    return findings_of(page.summary, page.notes["checked"], page.store.task.noun)


def audit_examples(page: PageTable, problem: str) -> list[str]:
    """A few base64 pictures of a kind of problem."""
    store, rows = page.store, page.examples(problem, EXAMPLES)
    if page.scenes and (rows >= len(store)).any():
        return ScenePictures(page, page.scenes).examples(rows, EXAMPLE_SIDE)
    return [thumbnail(pixels, EXAMPLE_SIDE) for pixels in store.pictures(rows)] if len(rows) else []


def overview(page: PageTable) -> dict[str, Any]:
    """For findings.html.j2 and report.html.j2."""
    store, table = page.store, page.table
    counted = sanity_cells(table.take(page.lists["matrix"]))
    places = (class_numbers(counted[c], store.classes).tolist() for c in ("label", "ghost_class"))
    cells = dict(zip(zip(*places, strict=True), counted["count"].to_pylist(), strict=True))
    flawed = flaw_matrix(table["flaws"])[page.lists["flaws"]]
    pixels = _pixels(page)
    return {
        **summary_facts(audit_findings(page), audit_bars(page), partial(audit_examples, page)),
        **map_facts(page.feature_map, page.labelled_table),
        "notes": page.notes,
        "views": VIEWS,
        "classes": store.classes,
        "noun": store.task.noun,
        "has_tags": store.has_tags,
        "has_labels": page.has_labels,
        "proposal_kinds": page.proposals.checked,
        "pixels": pixels,
        "split_pixels": sum((row.pixels for row in pixels), Counter()),
        "by_split": _tallies(page, "split", "splits"),
        "by_class": _tallies(page, "label", "classes"),
        "totals": page.totals,
        "flaws": dict(zip(FLAWS, flawed.sum(axis=0).tolist(), strict=True)),
        "overlap": _overlap(page),
        "cells": cells,
        "square": len(store.classes) <= MOST_CLASSES_IN_A_SQUARE,
        "most_pairs": TOP_PAIRS,
        "shade": lambda count: round(math.log(count) / math.log(max(10, *cells.values())), 2),
    }


def _tallies(page: PageTable, column: str, key: str) -> list[dict[str, Any]]:
    """Most errors first. `key` is the column's part of the summary."""
    if not page.has_labels:
        return []
    parts = page.summary[key] if "bounds" in page.notes["checked"] else {}
    table = charts.by_label(page.remaining) if column == "label" else page.remaining
    rows = [
        {"name": name, "verdicts": verdicts, "interval": parts.get(name, {}).get("interval")}
        for name, verdicts in charts.cross_counts(table, column, "verdict").items()
    ]
    return sorted(rows, key=lambda row: -row["verdicts"]["wrong"] - row["verdicts"]["doubtful"])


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
