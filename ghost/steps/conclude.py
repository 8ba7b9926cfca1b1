"""The audit table, and the findings that sum it up."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ghost.analysis.estimates import estimates
from ghost.analysis.overlap import overlapping_classes
from ghost.analysis.verdicts import unvouched_cells
from ghost.checks.flaws import FLAWS, flaw_matrix
from ghost.checks.leaks import copy_counts, leaks, values_in_two_splits
from ghost.decisions.reading import COLUMNS, Decided, read_decisions
from ghost.decisions.verified import verified_labels_file
from ghost.files.arrow import write_arrow
from ghost.files.atomic import write_text
from ghost.files.csv_in import column_key
from ghost.files.csv_out import write_csv
from ghost.presentation import findings
from ghost.presentation.check_findings import check_findings
from ghost.presentation.selection import rows_to_review
from ghost.results import layout
from ghost.results.extended import extended
from ghost.results.judged import Judged, judge_with
from ghost.results.plan import Plan
from ghost.results.readers import read_result
from ghost.results.rows import split_names
from ghost.results.store import Store
from ghost.results.suggestions import read_suggestions
from ghost.settings import NO_DECISIONS

WORST_FIRST = [("p_wrong", "descending"), ("id", "ascending")]
SUSPECT_COLUMNS = ["id", "label", "verdict", "p_wrong", "suggested", "split"]
GHOST_COLUMNS = pa.schema(
    {
        "ghost_class": pa.string(),
        "ghost_votes": pa.int32(),
        "ghost_mean": pa.float64(),
        "ghost_std": pa.float64(),
        "hits": pa.int32(),
    }
)


def given_decisions(store: Store, files: list[str] | None) -> Decided:
    paths = [Path(file) for file in files or () if file != NO_DECISIONS]
    return read_decisions(
        extended(store),
        paths,
        None if NO_DECISIONS in (files or ()) else verified_labels_file(store),
    )


def conclude(
    folder: Path,
    self_check: bool,
    decisions: list[str] | None,
    with_aggregate: bool,
    with_self_check: bool,
    with_flaws: bool,
) -> None:
    store, plan = Store.open(folder), Plan.read(folder)
    ghosts, notes = (
        read_result(store, layout.GHOSTS) if with_aggregate else _no_matrix_yet(store, plan)
    )
    flaws = read_result(store, layout.FLAWS)[0]["flaws"] if with_flaws else _no_flaws(store)
    decided = given_decisions(store, decisions)
    judged = judge_with(store, ghosts, flaws, decided.outcomes)
    table, verdicts, classes, splits = (
        judged.table,
        judged.verdicts,
        store.classes,
        split_names(store),
    )
    overlap = overlapping_classes(
        judged.examples.labels, verdicts.rival, verdicts.fits_rival, classes, verdicts.unlearnt
    )
    has_check = self_check and with_self_check
    checked = json.loads((folder / layout.SELF_CHECK).read_bytes()) if has_check else None
    cleaning = checked.pop("cleaning", None) if checked else None
    actions = Counter(table["decision"].drop_null().to_pylist())
    summary = _summary(judged, splits)
    summary |= {"self_check": checked, "cleaning": cleaning}
    summary["decisions"] = {
        "kept": actions["keep"],
        "relabelled": actions["relabel"],
        "dropped": len(store) - len(table),
        "conflicts": len(decided.disputed),
    }
    waiting = read_suggestions(store)
    filed = {row: new for row, new in decided.outcomes.items() if row >= len(store)}
    waiting = waiting.filter(~np.isin(len(store) + np.arange(len(waiting)), list(filed)))
    summary["unlabelled"] = len(waiting)
    notes["findings"] = [
        *findings.decision_findings(summary["decisions"]),
        *decided.remarks,
        *findings.weakness_findings(summary, verdicts, plan.backbone),
        *findings.label_findings(summary, verdicts.p_wrong[verdicts.judged]),
        *findings.cleaning_findings(cleaning),
        *check_findings(summary),
        *findings.shift_findings(judged.shifts, pooled=plan.evidence == "all"),
        *findings.self_check_findings(checked),
        *findings.unlearnt_findings(verdicts, classes),
        *notes["findings"],
        *findings.overlap_findings(overlap),
        *findings.group_findings(judged.group_problems),
        *findings.unlabelled_findings(waiting["chance"].drop_null().to_numpy()),
        *findings.skipped_findings(store.notes["skipped"]),
    ]
    unvouched = {(splits[s], classes[k]) for s, k in unvouched_cells(verdicts, judged.examples)}
    if plan.evidence != "all":
        shifted = [name for name, shift in judged.shifts.items() if shift["is_large"]]
        unvouched |= {(split, name) for split in shifted for name in classes}
    notes |= {"self_check": checked, "audit_id": store.audit_id, "unvouched": sorted(unvouched)}
    notes["checked"] = ["labels", "copies", "strangers", *["flaws"] * with_flaws]
    notes |= {
        "decided": len(decided.outcomes),
        "is_weak": verdicts.is_weak,
        "filed": [*filed.items()],
    }
    write_csv(folder / layout.OVERLAP_CSV, overlap)
    write_csv(folder / layout.GROUPS_CSV, judged.group_problems)
    write_csv(
        folder / layout.UNLABELLED_CSV,
        waiting.sort_by("place").select(["id", "suggested", "chance"]),
    )
    write_csv(folder / layout.CONFLICTS_CSV, decided.conflicts)
    write_csv(folder / layout.SUSPECTS_CSV, _suspects(judged))
    write_csv(folder / layout.AUDIT_CSV, table.sort_by(WORST_FIRST))
    write_text(folder / layout.SUMMARY, json.dumps(summary, indent=1, ensure_ascii=False))
    own = {
        name: value for name, value in notes.items() if name not in ("format_version", "versions")
    }
    write_arrow(folder / layout.AUDIT, table, **own)


def _suspects(judged: Judged) -> pa.Table:
    """A column of the source's is renamed if it would pass for ours, or for a decision's."""
    rows, index = rows_to_review(judged.table), judged.store.index
    table = judged.table.select(SUSPECT_COLUMNS).take(rows)
    if judged.store.has_boxes:
        table = table.append_column("box", index["box"].take(rows))
    if "own" in index.column_names:
        own = pa.Table.from_struct_array(index["own"].take(rows))
        for name, column in zip(own.column_names, own.columns, strict=True):
            is_taken = column_key(name) in map(column_key, (*SUSPECT_COLUMNS, *COLUMNS))
            table = table.append_column("source_" * is_taken + name, column)
    return table


def _no_matrix_yet(store: Store, plan: Plan) -> tuple[pa.Table, dict[str, Any]]:
    table = store.index.select(["id", "split", "index", "label"])
    for field in GHOST_COLUMNS:
        table = table.append_column(field, pa.nulls(len(table), field.type))
    notes = {"classes": store.classes, "settings": plan.settings(), "name": store.notes["name"]}
    notes |= {"seeds": 0, "threshold": None, "findings": []}
    return table.append_column("in_sanity", pa.array(np.zeros(len(table), bool))), notes


def _no_flaws(store: Store) -> pa.ChunkedArray:
    return pa.chunked_array([pa.nulls(len(store), pa.list_(pa.string()))])


def _summary(judged: Judged, splits: list[str]) -> dict[str, Any]:
    store, verdicts, examples = judged.store, judged.verdicts, judged.examples
    copies = judged.table["copy_group"].fill_null(-1).to_numpy()
    flawed = flaw_matrix(judged.table["flaws"])
    return {
        "name": store.notes["name"],
        **estimates(verdicts, np.zeros(len(store), int), ["all"])["all"],
        "skipped": store.notes["skipped"],
        "splits": estimates(verdicts, examples.splits, splits),
        "classes": estimates(verdicts, examples.labels, store.classes),
        "shifts": judged.shifts,
        "copies": copy_counts(copies, examples.labels),
        "leaks": leaks(copies, examples, splits, verdicts.recognised),
        "together_in_two_splits": values_in_two_splits(store.together, store.index["split"]),
        "flaws": dict(zip(FLAWS, flawed.sum(axis=0).tolist(), strict=True)),
        "images_with_flaws": int(flawed.any(axis=1).sum()),
    }
