"""Reading a result, and refusing one that is about other images or labels."""

from pathlib import Path
from typing import Any, cast

import pyarrow as pa
import pyarrow.compute as pc

from ghost.errors import GhostError
from ghost.results import layout
from ghost.results.migrate import read_upgraded
from ghost.results.notes import ROW_COLUMNS, AuditNotes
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
    layout.PROPOSALS: "propose",
}


def read_result(store: Store, file: Path) -> tuple[pa.Table, dict[str, Any]]:
    if file == layout.BELIEFS and len(store.classes) < 2 and not store.has_tags:
        raise GhostError(f"{store.folder} has fewer than two classes, so no label was judged")
    table, notes = read_upgraded(store.folder, file)
    if notes["audit_id"] != store.audit_id or not follows_its_inputs(store.folder, MADE_BY[file]):
        raise GhostError(
            f"{store.folder / file} is from an older state: the source or the settings changed "
            "after its audit; run the audit again"
        )
    return table, notes


def read_audit_table(store: Store) -> tuple[pa.Table, AuditNotes]:
    """The table as users get it: without dropped rows, and under the decided labels."""
    table, notes = read_result(store, layout.AUDIT)
    return table, cast(AuditNotes, notes)


def read_audit(store: Store) -> tuple[pa.Table, AuditNotes]:
    """The audit table with a row for each of the store's."""
    table, notes = read_audit_table(store)
    return beside_store(table, store), notes


def beside_store(table: pa.Table, store: Store) -> pa.Table:
    """With a row for each of the store's, under the source's label.

    A row that was dropped is `not_judged`. A decided label is the row's `suggested`.
    """
    columns = {name: store.index[name] for name in ROW_COLUMNS}
    if len(table) < len(store):
        places = pc.index_in(store.index["id"], table["id"])
        table = table.take(places)
        columns["decision"] = pc.if_else(places.is_null(), "drop", table["decision"])
        for name, value in {"verdict": "not_judged", "in_sanity": False}.items():
            columns[name] = table[name].fill_null(value)
    return pa.table({name: columns.get(name, table[name]) for name in table.column_names})


def taken_decisions(store: Store) -> Outcomes:
    """What the audit was told, by row: the decided label, or None for a dropped image."""
    path = store.folder / layout.AUDIT
    if not path.exists() or not read_upgraded(store.folder, layout.AUDIT)[1]["decided"]:
        return {}
    table, notes = read_audit(store)
    rows = pc.indices_nonzero(table["decision"].is_valid())
    labels = table["suggested"].take(rows).to_pylist()
    return dict(zip(rows.to_pylist(), labels, strict=True)) | dict(notes["filed"])
