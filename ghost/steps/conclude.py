"""The step that gives the verdicts: audit.arrow, summary.json and the tables beside them."""

import json
from pathlib import Path
from typing import Any, cast

import pyarrow as pa

from ghost.analysis.overlap import overlapping_classes
from ghost.analysis.verdicts import unvouched_cells
from ghost.presentation.answers import write_answer_sheets
from ghost.presentation.details import detailed_findings
from ghost.results import layout
from ghost.results.copies import ImageGroups
from ghost.results.judged import Judged, judge_with
from ghost.results.notes import (
    Check,
    EnsembleNotes,
)
from ghost.results.plan import Plan
from ghost.results.readers import read_result
from ghost.results.rows import split_names
from ghost.results.store import Store
from ghost.results.summary import summarise
from ghost.steps.conclusion import (
    no_matrix_yet,
    read_flaws,
    shared_summary,
    still_unlabelled,
    take_decisions,
    write_conclusion,
)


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
    groups = ImageGroups.of(store, decided.outcomes)
    summary = summarise(judged) | groups.summary(verdicts.recognised)
    summary |= shared_summary(store, judged.table, decided)
    summary |= _self_check(folder) if self_check and with_self_check else {}
    summary |= write_answer_sheets(store, judged)
    waiting = still_unlabelled(store, decided.outcomes)
    findings = detailed_findings(
        summary, judged, plan, overlap, waiting, decided.remarks, ensemble["findings"]
    )
    checked: list[Check] = ["labels", "bounds", "copies", "related", "strangers"]
    write_conclusion(
        *(store, judged, ensemble, decided, summary, findings),
        checked=[*checked, "flaws"] if with_flaws else checked,
        groups=groups,
        overlap=overlap,
        unvouched=_unvouched(judged, plan),
    )


def _ghosts(store: Store) -> tuple[pa.Table, EnsembleNotes]:
    table, notes = read_result(store, layout.GHOSTS)
    return table, cast(EnsembleNotes, {key: notes[key] for key in EnsembleNotes.__annotations__})


def _self_check(folder: Path) -> dict[str, Any]:
    counts = json.loads((folder / layout.SELF_CHECK).read_bytes())
    return {"self_check": counts, "cleaning": counts.pop("cleaning", None) if counts else None}


def _unvouched(judged: Judged, plan: Plan) -> list[tuple[str, str]]:
    splits, classes = split_names(judged.store), judged.store.classes
    cells = {(splits[s], classes[k]) for s, k in unvouched_cells(judged.verdicts, judged.examples)}
    if plan.evidence != "all":
        shifted = [name for name, shift in judged.shifts.items() if shift["is_large"]]
        cells |= {(split, name) for split in shifted for name in classes}
    return sorted(cells)
