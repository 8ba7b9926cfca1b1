"""The audit table, and the findings that sum it up."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ghost.analysis import findings
from ghost.analysis.estimates import estimates
from ghost.analysis.examples import Examples
from ghost.analysis.overlap import overlapping_classes
from ghost.analysis.verdicts import Verdicts, reach_verdicts, unvouched_cells
from ghost.data.store import Store
from ghost.files import layout
from ghost.files.arrow import write_arrow
from ghost.files.atomic import write_text
from ghost.files.csv_out import write_csv
from ghost.files.judgements import beliefs_in
from ghost.stages.groups import constrain_groups
from ghost.stages.plan import Plan
from ghost.stages.results import read_result
from ghost.stages.rows import examples_of, split_names

WORST_FIRST = [("p_wrong", "descending"), ("id", "ascending")]
GHOST_COLUMNS = pa.schema(
    {
        "ghost_class": pa.string(),
        "ghost_votes": pa.int32(),
        "ghost_mean": pa.float64(),
        "ghost_std": pa.float64(),
        "hits": pa.int32(),
    }
)


def conclude(folder: Path, self_check: bool, with_aggregate: bool, with_self_check: bool) -> None:
    store, plan = Store.open(folder), Plan.read(folder)
    table, notes = (
        read_result(store, layout.GHOSTS) if with_aggregate else _no_matrix_yet(store, plan)
    )
    saved, judged_with = read_result(store, layout.BELIEFS)
    beliefs, examples, classes = beliefs_in(saved), examples_of(store, plan.evidence), store.classes
    problems: list[pa.Table] = []
    verdicts = reach_verdicts(
        beliefs,
        examples,
        lambda *odds: problems.append(constrain_groups(store, beliefs.candidates, *odds)),
    )
    overlap = overlapping_classes(
        store.labels, verdicts.rival, verdicts.fits_rival, classes, verdicts.unlearnt
    )
    columns = verdicts.columns(pa.array(classes))
    columns["p_suggested"] = pa.array(verdicts.p_suggested, mask=~verdicts.judged)
    for name, column in columns.items():
        table = table.append_column(name, column)

    shifts = judged_with.get("shifts", {})
    checked = (
        json.loads((folder / layout.SELF_CHECK).read_bytes())
        if self_check and with_self_check
        else None
    )
    summary = _summary(store, verdicts, examples) | {"shifts": shifts, "self_check": checked}
    notes["findings"] = [
        *findings.weakness_findings(summary, verdicts, plan.backbone),
        *findings.label_findings(summary, verdicts.p_wrong[verdicts.judged]),
        *findings.shift_findings(shifts, pooled=plan.evidence == "all"),
        *findings.self_check_findings(checked),
        *findings.unlearnt_findings(verdicts, classes),
        *notes["findings"],
        *findings.overlap_findings(overlap),
        *findings.twin_findings(read_result(store, layout.TWINS)[0]),
        *findings.group_findings(problems[0]),
        *findings.skipped_findings(store.notes["skipped"]),
    ]
    splits = split_names(store)
    unvouched = {(splits[s], classes[k]) for s, k in unvouched_cells(verdicts, examples)}
    if plan.evidence != "all":
        unvouched |= {
            (s, name) for s, shift in shifts.items() if shift["is_large"] for name in classes
        }
    notes |= {"self_check": checked, "audit_id": store.audit_id, "unvouched": sorted(unvouched)}
    write_csv(folder / layout.OVERLAP_CSV, overlap)
    write_csv(folder / layout.GROUPS_CSV, problems[0])
    write_csv(folder / layout.AUDIT_CSV, table.sort_by(WORST_FIRST))
    write_text(folder / layout.SUMMARY, json.dumps(summary, indent=1, ensure_ascii=False))
    own = {
        name: value for name, value in notes.items() if name not in ("format_version", "versions")
    }
    write_arrow(folder / layout.AUDIT, table, **own)


def _no_matrix_yet(store: Store, plan: Plan) -> tuple[pa.Table, dict[str, Any]]:
    table = store.index.select(["id", "split", "index", "label"])
    for field in GHOST_COLUMNS:
        table = table.append_column(field, pa.nulls(len(table), field.type))
    notes = {"classes": store.classes, "settings": plan.settings(), "name": store.notes["name"]}
    notes |= {"seeds": 0, "threshold": None, "findings": []}
    return table.append_column("in_sanity", pa.array(np.zeros(len(table), bool))), notes


def _summary(store: Store, verdicts: Verdicts, examples: Examples) -> dict[str, Any]:
    return {
        "name": store.notes["name"],
        **estimates(verdicts, np.zeros(len(store), int), ["all"])["all"],
        "skipped": store.notes["skipped"],
        "splits": estimates(verdicts, examples.splits, split_names(store)),
        "classes": estimates(verdicts, examples.labels, store.classes),
    }
