"""What every concluding step does alike, before and after it has judged the rows."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, cast

import numpy as np
import pyarrow as pa

from ghost.analysis.overlap import SCHEMA as OVERLAP
from ghost.decisions.given import given_decisions, inherited_file
from ghost.decisions.inheritance import take_over_spot_check
from ghost.decisions.reading import Decided
from ghost.files.arrow import write_arrow
from ghost.files.atomic import write_text
from ghost.log import log
from ghost.presentation.proposal_findings import proposal_findings
from ghost.presentation.sheets import Judged, write_sheets
from ghost.results import layout
from ghost.results.copies import ImageGroups
from ghost.results.notes import (
    GHOST_COLUMNS,
    ROW_COLUMNS,
    AuditNotes,
    Check,
    EnsembleNotes,
    with_empty_columns,
)
from ghost.results.plan import Plan
from ghost.results.proposal_decisions import as_notes
from ghost.results.readers import read_result
from ghost.results.reviewed_proposals import ReviewedProposals
from ghost.results.store import Store
from ghost.results.suggestions import read_suggestions


def take_decisions(store: Store, files: list[str] | None) -> Decided:
    """Read the decisions that the audit is given, and say what there is to remark on them."""
    decided = given_decisions(store, files)
    decided.remarks += take_over_spot_check(store, inherited_file(store, files))
    for remark in decided.remarks:
        log.info(remark)
    return decided


def no_matrix_yet(store: Store, plan: Plan) -> tuple[pa.Table, EnsembleNotes]:
    """Return the audit table's first columns and notes, where no ensemble is trained."""
    table = with_empty_columns(store.index.select(ROW_COLUMNS), GHOST_COLUMNS)
    table = table.drop_columns("in_sanity").append_column("in_sanity", [np.zeros(len(store), bool)])
    return table, {
        "name": store.notes["name"],
        "classes": store.classes,
        "settings": plan.settings(),
        "audit_id": store.audit_id,
        "seeds": 0,
        "threshold": None,
        "findings": [],
    }


def read_flaws(store: Store, were_checked: bool) -> pa.ChunkedArray:
    """Return the column `flaws`, which is null if they were not looked for."""
    if were_checked:
        return read_result(store, layout.FLAWS)[0]["flaws"]
    return pa.chunked_array([pa.nulls(len(store), pa.list_(pa.string()))])


def still_unlabelled(store: Store, decided_rows: Iterable[int]) -> pa.Table:
    """Return the suggestions for the images that have neither a label nor a decision."""
    waiting = read_suggestions(store)
    return waiting.filter(~np.isin(len(store) + np.arange(len(waiting)), list(decided_rows)))


def shared_summary(store: Store, table: pa.Table, decided: Decided) -> dict[str, Any]:
    """Return the part of summary.json that every task has: decisions, and proposals if any."""
    actions = Counter(table["decision"].drop_null().to_pylist())
    review = ReviewedProposals.of(store, decided.outcomes, decided.on_proposals)
    decisions = {
        "kept": actions["keep"],
        "relabelled": actions["relabel"],
        "dropped": len(store) - len(table),
        "conflicts": len(decided.disputed),
    }
    if decided.on_proposals or decided.disputed_proposals:
        accepted = sum(decision.is_accepted for decision in decided.on_proposals.values())
        decisions |= {"accepted": accepted, "rejected": len(decided.on_proposals) - accepted}
        decisions |= {"conflicts_on_proposals": len(decided.disputed_proposals)}
    return {
        **({"task": "masks"} if store.has_masks else {}),
        "self_check": None,
        "cleaning": None,
        "decisions": decisions,
        "unlabelled": len(still_unlabelled(store, decided.outcomes)),
        **review.summary(),
    }


def write_conclusion(
    store: Store,
    judged: Judged,
    ensemble: EnsembleNotes,
    decided: Decided,
    summary: dict[str, Any],
    findings: list[str],
    *,
    checked: Sequence[Check],
    groups: ImageGroups,
    overlap: pa.Table | None = None,
    unvouched: Sequence[tuple[str, str]] = (),
) -> None:
    """Write audit.arrow, summary.json and the tables beside them.

    Args:
        store: With every row, while `judged` has only those that no decision dropped.
        summary: The task's own, merged with `shared_summary`.
        findings: The task's own sentences. Those on proposals are put before them.
        checked: What the task looked for. The proposals' kinds are added.
    """
    review = ReviewedProposals.of(store, decided.outcomes, decided.on_proposals)
    # The table has no row for an unlabelled image, and no cell for two labels of one image.
    shown = {None, *store.classes}
    filed = [
        (row, label)
        for row, label in decided.outcomes.items()
        if row >= len(store) or not (label in shown or store.has_tags)
    ]
    notes: AuditNotes = {
        **ensemble,
        "findings": [*proposal_findings(summary), *findings],
        "checked": [*checked, *cast(list[Check], review.notes["checked"])],
        "self_check": summary["self_check"],
        "is_weak": summary.get("is_weak", False),
        "unvouched": [*unvouched],
        "decided": len(decided.outcomes),
        "filed": filed,
    }
    if decided.on_proposals:
        notes["on_proposals"] = as_notes(decided.on_proposals)
    overlap = OVERLAP.empty_table() if overlap is None else overlap
    waiting = still_unlabelled(store, decided.outcomes)
    write_sheets(store, judged, overlap, waiting, decided.conflicts, groups.issues(), review)
    write_text(store.folder / layout.SUMMARY, json.dumps(summary, indent=1, ensure_ascii=False))
    write_arrow(store.folder / layout.AUDIT, judged.table, **notes)
