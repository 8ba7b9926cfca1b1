"""report.html: the findings and their images in one file that needs no server."""

import base64
import hashlib
import math
import zlib
from collections import Counter
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

import numpy as np
import pyarrow as pa
from jinja2 import Environment, StrictUndefined

from ghost import __version__
from ghost.analysis.sanity import sanity_cells
from ghost.data.store import Store, class_numbers
from ghost.figures.selection import MOST_CLASSES_IN_A_SQUARE
from ghost.files import layout
from ghost.files.atomic import write_text
from ghost.review.contents import Contents, compact_json
from ghost.stages.results import read_result

BUDGET = 14_000_000  # bytes of data; the page's own text is far below the last million
TOP_PAIRS = 100
MOST_CHECKED_IDS = 500_000
STYLES = ("base", "findings", "review")
SCRIPTS = ("data", "dom", "csv", "decisions", "files", "chooser", "focus", "gallery", "main")


def write_report(folder: Path, *, budget: int = BUDGET) -> Path:
    store = Store.open(folder)
    table, notes = read_result(store, layout.AUDIT)
    twins, _ = read_result(store, layout.TWINS)

    cells = _cells(table, store.classes)
    data = {
        "key": _storage_key(folder, notes["audit_id"]),
        "classes": store.classes,
        "seeds": notes["seeds"],
        "idHashes": _id_hashes(table),
        "cells": [[*cell, count] for cell, count in cells.items()],
    }
    contents = Contents(store, table, twins, budget - len(compact_json(data)))
    data |= {
        "records": contents.records,
        "typical": contents.typical,
        "lists": contents.lists,
        "totals": contents.totals,
    }

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["count"] = "{:,}".format
    html = environment.from_string(_page_text(["report.html.j2"])).render(
        notes=notes,
        classes=store.classes,
        images=len(table),
        verdicts=Counter(table["verdict"].to_pylist()),
        cells=cells,
        square=len(store.classes) <= MOST_CLASSES_IN_A_SQUARE,
        top_pairs=list(cells.items())[:TOP_PAIRS],
        shade=lambda count: round(math.log(count) / math.log(max(10, *cells.values())), 2),
        totals=contents.totals,
        carried={name: len(entries) for name, entries in contents.lists.items()},
        version=__version__,
        data=compact_json(data),
        style=_page_text(f"{name}.css" for name in STYLES),
        script=_page_text(f"{name}.js" for name in SCRIPTS),
    )
    path = folder / layout.PAGE
    write_text(path, html)
    return path


def _page_text(names: Iterable[str]) -> str:
    return "\n".join((files("ghost.review") / "page" / name).read_text("utf-8") for name in names)


def _cells(table: pa.Table, classes: list[str]) -> dict[tuple[int, int], int]:
    """Counts by (label, ghost class) numbers, largest first."""
    cells = sanity_cells(table)
    labels, ghosts = (class_numbers(cells[c], classes).tolist() for c in ("label", "ghost_class"))
    return dict(zip(zip(labels, ghosts, strict=True), cells["count"].to_pylist(), strict=True))


def _storage_key(folder: Path, audit_id: str) -> str:
    """All pages opened from disk may share one storage, so each audit needs a key of its own.

    The folder is part of it because the same data can be audited twice, for different ends.
    """
    digest = hashlib.sha256(f"{audit_id}\0".encode() + bytes(folder.resolve()))
    return f"ghost-loss:{digest.hexdigest()[:32]}"


def _id_hashes(table: pa.Table) -> str | None:
    """Lets the page tell a mistyped id from that of an image it does not carry."""
    if len(table) > MOST_CHECKED_IDS:
        return None
    hashes = np.array([zlib.crc32(name.encode()) for name in table["id"].to_pylist()], dtype="<u4")
    return base64.b64encode(hashes.tobytes()).decode()
