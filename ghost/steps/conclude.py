"""The step that gives the verdicts: audit.arrow, summary.json and the tables beside them."""

import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, cast

import numpy as np
import pyarrow as pa

from ghost.analysis.overlap import overlapping_classes
from ghost.analysis.verdicts import unvouched_cells
from ghost.decisions.given import given_decisions
from ghost.decisions.reading import Decided
from ghost.files.arrow import write_arrow
from ghost.files.atomic import write_text
from ghost.log import log
from ghost.presentation.answers import write_answer_sheets
from ghost.presentation.details import detailed_findings
from ghost.presentation.sheets import write_sheets
from ghost.results import layout
from ghost.results.copies import ImageGroups
from ghost.results.judged import Judged, judge_with
from ghost.results.notes import (
    GHOST_COLUMNS,
    ROW_COLUMNS,
    AuditNotes,
    Check,
    EnsembleNotes,
    with_empty_columns,
)
from ghost.results.plan import Plan
from ghost.results.readers import read_result
from ghost.results.rows import split_names
from ghost.results.store import Store
from ghost.results.suggestions import read_suggestions
from ghost.results.summary import summarise


def conclude(
    folder: Path,
    self_check: bool,
    decisions: list[str] | None,
    with_aggregate: bool,
    with_self_check: bool,
    with_flaws: bool,
    **_: Any,
) -> None:
    """Each `with_` says whether that step is finished, since the verdicts do not wait for it."""
    store, plan = Store.open(folder), Plan.read(folder)
    ghosts, ensemble = _ghosts(store) if with_aggregate else no_matrix_yet(store, plan)
    flaws = read_flaws(store, with_flaws)
    decided = take_decisions(store, decisions)
    judged = judge_with(store, ghosts, flaws, decided.outcomes)
    verdicts = judged.verdicts
    overlap = overlapping_classes(
        judged.examples.labels,
        verdicts.rival,
        verdicts.fits_rival,
        store.classes,
        verdicts.unlearnt,
    )
    classes = {None, *store.classes}
    filed = {r: x for r, x in decided.outcomes.items() if r >= len(store) or x not in classes}
    waiting = still_unlabelled(store, filed)

    groups = ImageGroups.of(store, decided.outcomes)
    summary = summarise(judged) | groups.summary(verdicts.recognised)
    summary |= _self_check(folder, self_check and with_self_check)
    summary |= {
        "decisions": decision_counts(store, judged.table, decided),
        "unlabelled": len(waiting),
    }
    summary |= write_answer_sheets(store, judged)
    checked: list[Check] = ["labels", "bounds", "copies", "related", "strangers"]
    findings = detailed_findings(
        summary, judged, plan, overlap, waiting, decided.remarks, ensemble["findings"]
    )
    notes: AuditNotes = {
        **ensemble,
        "findings": findings,
        "checked": [*checked, "flaws"] if with_flaws else checked,
        "self_check": summary["self_check"],
        "is_weak": verdicts.is_weak,
        "unvouched": _unvouched(judged, plan),
        "decided": len(decided.outcomes),
        "filed": [*filed.items()],
    }
    write_sheets(store, judged, overlap, waiting, decided.conflicts, groups.issues())
    write_audit(folder, judged.table, notes, summary)


def take_decisions(store: Store, files: list[str] | None) -> Decided:
    """Read the decisions that the audit is given, and say what there is to remark on them."""
    decided = given_decisions(store, files)
    for remark in decided.remarks:
        log.info(remark)
    return decided


def still_unlabelled(store: Store, decided_rows: Iterable[int]) -> pa.Table:
    """The suggestions for the images that have neither a label nor a decision."""
    waiting = read_suggestions(store)
    return waiting.filter(~np.isin(len(store) + np.arange(len(waiting)), list(decided_rows)))


def write_audit(folder: Path, table: pa.Table, notes: AuditNotes, summary: dict[str, Any]) -> None:
    write_text(folder / layout.SUMMARY, json.dumps(summary, indent=1, ensure_ascii=False))
    write_arrow(folder / layout.AUDIT, table, **notes)


def _ghosts(store: Store) -> tuple[pa.Table, EnsembleNotes]:
    table, notes = read_result(store, layout.GHOSTS)
    return table, cast(EnsembleNotes, {key: notes[key] for key in EnsembleNotes.__annotations__})


def no_matrix_yet(store: Store, plan: Plan) -> tuple[pa.Table, EnsembleNotes]:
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
    if were_checked:
        return read_result(store, layout.FLAWS)[0]["flaws"]
    return pa.chunked_array([pa.nulls(len(store), pa.list_(pa.string()))])


def _self_check(folder: Path, has_run: bool) -> dict[str, Any]:
    counts = json.loads((folder / layout.SELF_CHECK).read_bytes()) if has_run else None
    return {"self_check": counts, "cleaning": counts.pop("cleaning", None) if counts else None}


def decision_counts(store: Store, table: pa.Table, decided: Decided) -> dict[str, int]:
    actions = Counter(table["decision"].drop_null().to_pylist())
    return {
        "kept": actions["keep"],
        "relabelled": actions["relabel"],
        "dropped": len(store) - len(table),
        "conflicts": len(decided.disputed),
    }


def _unvouched(judged: Judged, plan: Plan) -> list[tuple[str, str]]:
    splits, classes = split_names(judged.store), judged.store.classes
    cells = {(splits[s], classes[k]) for s, k in unvouched_cells(judged.verdicts, judged.examples)}
    if plan.evidence != "all":
        shifted = [name for name, shift in judged.shifts.items() if shift["is_large"]]
        cells |= {(split, name) for split in shifted for name in classes}
    return sorted(cells)
