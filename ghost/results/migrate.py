"""Reading a result folder of format 1 as one of today's. No other file knows an older format.

Each file is upgraded in memory as it is read, so an old folder is never changed by opening it,
and may be read-only. Format 1 has two layouts. The earlier one has fewer columns and notes, no
copy groups, and no records of its steps.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.errors import GhostError
from ghost.files.arrow import FORMAT_VERSION, DamagedFile, read_arrow, write_arrow
from ghost.files.matrix import read_matrix
from ghost.results import layout
from ghost.results.notes import VERDICT_COLUMNS, with_empty_columns
from ghost.results.records import recorded_key

Notes = dict[str, Any]
Upgrade = Callable[[Path, pa.Table, Notes], tuple[pa.Table, Notes]]


def read_upgraded(folder: Path, file: Path) -> tuple[pa.Table, Notes]:
    """Read an Arrow file of a result folder, with the columns and notes that it has today."""
    table, notes = read_arrow(folder / file)
    upgrade = UPGRADES.get(file) or UPGRADES.get(file.parent)
    if notes["format_version"] < FORMAT_VERSION and upgrade:
        return upgrade(folder, table, notes)
    return table, notes


def upgraded_plan(saved: Notes) -> Notes:
    """Before there was a setting for it, the training split alone was evidence."""
    return saved | {"evidence": saved.get("evidence") or "train"}


def has_earlier_layout(folder: Path) -> bool:
    try:
        is_old = read_arrow(folder / layout.INDEX)[1]["format_version"] == 1
    except DamagedFile:
        return False
    return is_old and recorded_key(folder, "decode") is None


def require_step_records(folder: Path) -> None:
    """Refuse to go on from the earlier layout, where no step can tell what is current."""
    if has_earlier_layout(folder):
        raise GhostError(
            f"an earlier release made {folder}, so its steps cannot be run one by one; "
            "run `ghost audit` on it again"
        )


def keep_feature_order(folder: Path) -> None:
    """Save which image each row of the user's features belonged to, before the index is replaced.

    In the earlier layout, the index is the only record of that.
    """
    if not has_earlier_layout(folder) or not (folder / layout.PLAN).exists():
        return
    plan = json.loads((folder / layout.PLAN).read_bytes())
    if plan["features"]:
        order = read_arrow(folder / layout.INDEX)[0].select(["id", "digest", "row"])
        order = _row_order(folder, order, {})[0]
        path = folder / layout.ROW_ORDERS / f"{plan['inputs_key']}.arrow"
        write_arrow(path, order, classes=[], settings={})


def _index(folder: Path, index: pa.Table, notes: Notes) -> tuple[pa.Table, Notes]:
    has_full_digests = "full_digest" in index.column_names
    if not has_full_digests:  # the hash of the stored pixels still tells this folder's rows apart
        index = index.append_column("full_digest", index["digest"])
        notes["picture_side"] = read_matrix(folder / layout.IMAGES).shape[1]
    options = notes["source"]["options"]
    if (
        not options["split"]
        and not notes["skipped"]
        and index["split"].unique().to_pylist() == ["train"]
    ):
        options["split"] = "none"  # a column of splits was known by its name alone
    return index, {"unlabelled": None, "numbered_classes": None} | notes | {
        "has_full_digests": has_full_digests,
        "whole_images": None,
        "holds_two_labels": False,
        "intensity_ranges": notes.get("shades") or {},
    }


def _audit(folder: Path, table: pa.Table, notes: Notes) -> tuple[pa.Table, Notes]:
    is_earlier = "copy_group" not in table.column_names
    if is_earlier:
        from ghost.checks.grouping import copy_groups  # too slow to load for every folder

        twins = read_arrow(folder / layout.TWINS)[0]
        pairs = np.stack([twins[side].to_numpy() for side in ("row_a", "row_b")], axis=1)
        groups = copy_groups(len(table), pairs)
        table = table.append_column("p_suggested", table["p_wrong"])
        table = table.append_column("copy_group", pa.array(groups, mask=groups < 0))
        table = table.append_column("fits_rival", pc.equal(table["verdict"], "ambiguous"))
    checked = ["labels"] if is_earlier else ["labels", "copies", "flaws", "strangers"]
    absent = {"is_weak": False, "unvouched": [], "decided": 0, "filed": []}
    return with_empty_columns(table, VERDICT_COLUMNS), absent | notes | {"checked": checked}


def _with_audit_id(folder: Path, table: pa.Table, notes: Notes) -> tuple[pa.Table, Notes]:
    """The earlier layout notes which store it is about in the audit table alone."""
    if "audit_id" not in notes:
        notes["audit_id"] = read_arrow(folder / layout.AUDIT)[1]["audit_id"]
    return table, notes


def _twins(folder: Path, table: pa.Table, notes: Notes) -> tuple[pa.Table, Notes]:
    relation = pa.repeat("copy", len(table))
    return _with_audit_id(folder, table.append_column("relation", relation), notes)


def _copies(folder: Path, table: pa.Table, notes: Notes) -> tuple[pa.Table, Notes]:
    return table.append_column("related_group", table["copy_group"]), notes | {"cut_chains": 0}


def _row_order(folder: Path, order: pa.Table, notes: Notes) -> tuple[pa.Table, Notes]:
    return order.append_column("full_digest", pa.nulls(len(order), pa.uint64())), notes


def _beliefs(folder: Path, table: pa.Table, notes: Notes) -> tuple[pa.Table, Notes]:
    table = _with_no_outside_rows(table, {"with_label": "posterior"})
    return _with_audit_id(folder, table, {"shifts": {}} | notes)


def _evidence(folder: Path, table: pa.Table, notes: Notes) -> tuple[pa.Table, Notes]:
    return _with_no_outside_rows(table, {"lead": "margin"}), notes


def _with_no_outside_rows(table: pa.Table, new_names: dict[str, str]) -> pa.Table:
    table = table.rename_columns([new_names.get(name, name) for name in table.column_names])
    table = _with_relative_isolation(table)
    return table.append_column("outside", [np.zeros(len(table), bool)])


def _with_relative_isolation(table: pa.Table) -> pa.Table:
    """Isolation was a plain distance. On today's scale, the same rows have no class as had none."""
    isolation, misfit = (table[name].to_numpy() for name in ("isolation", "misfit"))
    low, middle, high = np.quantile(isolation, [0.25, 0.5, 0.75])
    ranges = (isolation - middle) / max(high - low, 0.05 * middle, 1e-12)
    scaled = pa.array((0.7 + 0.075 * ranges + 0.1 * misfit).astype(np.float32))
    return table.set_column(table.column_names.index("isolation"), "isolation", scaled)


UPGRADES: dict[Path, Upgrade] = {
    layout.INDEX: _index,
    layout.AUDIT: _audit,
    layout.BELIEFS: _beliefs,
    layout.EVIDENCE: _evidence,
    layout.GHOSTS: _with_audit_id,
    layout.TWINS: _twins,
    layout.COPIES: _copies,
    layout.ROW_ORDERS: _row_order,
}
