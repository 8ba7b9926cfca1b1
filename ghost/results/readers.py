"""Reading a result, and refusing one that is about other images or labels."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ghost.errors import GhostError
from ghost.files.arrow import read_arrow
from ghost.results import layout
from ghost.results.records import follows_its_inputs
from ghost.results.store import Store

Outcomes = dict[int, str | None]  # by row of the store: the decided label, or None to drop
MADE_BY = {
    layout.AUDIT: "conclude",
    layout.BELIEFS: "judge",
    layout.GHOSTS: "aggregate",
    layout.TWINS: "twins",
    layout.COPIES: "twins",
    layout.FLAWS: "flaws",
}
LATER_COLUMNS = pa.schema(  # than format 1
    {
        "flaws": pa.list_(pa.string()),
        "copy_group": pa.int64(),
        "fits_rival": pa.bool_(),
        **dict.fromkeys(("strangeness", "p_rival", "p_ghost"), pa.float64()),
        **dict.fromkeys(("reason", "decision"), pa.string()),
    }
)


def read_result(store: Store, file: Path) -> tuple[pa.Table, dict[str, Any]]:
    table, notes = read_arrow(store.folder / file)
    about = notes.get("audit_id")
    if about is None and (store.folder / layout.AUDIT).exists():  # format 1 notes it only there
        about = read_arrow(store.folder / layout.AUDIT)[1].get("audit_id")
    if about not in (None, store.audit_id) or not follows_its_inputs(store.folder, MADE_BY[file]):
        raise GhostError(
            f"{store.folder / file} is from an older state: the source or the settings changed "
            "after its audit; run the audit again"
        )
    return table, notes


def read_audit(store: Store) -> tuple[pa.Table, dict[str, Any]]:
    table, notes = read_result(store, layout.AUDIT)
    return beside_store(table, store), notes


def beside_store(table: pa.Table, store: Store) -> pa.Table:
    """With a row for each of the store's, under the source's label, and all of today's columns.

    A row that was dropped is `not_judged`. A decided label is the row's `suggested`.
    """
    for field in LATER_COLUMNS:
        if field.name not in table.column_names:
            table = table.append_column(field, pa.nulls(len(table), field.type))
    columns = {name: store.index[name] for name in ("id", "split", "index", "label")}
    if len(table) < len(store):
        places = pc.index_in(store.index["id"], table["id"])
        table = table.take(places)
        columns["decision"] = pc.if_else(places.is_null(), "drop", table["decision"])
        for name, value in {"verdict": "not_judged", "in_sanity": False}.items():
            columns[name] = table[name].fill_null(value)
    return pa.table({name: columns.get(name, table[name]) for name in table.column_names})


def taken_decisions(store: Store) -> dict[int, str | None]:
    """What the audit was told, by row: the decided label, or None for a dropped image."""
    path = store.folder / layout.AUDIT
    if not path.exists() or not read_arrow(path)[1].get("decided"):
        return {}
    table, notes = read_audit(store)
    rows = pc.indices_nonzero(table["decision"].is_valid())
    labels = table["suggested"].take(rows).to_pylist()
    return dict(zip(rows.to_pylist(), labels, strict=True)) | dict(notes.get("filed", ()))
