"""The steps of a set with one class or none, where no label can be judged but the checks run."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ghost.analysis.verdicts import VERDICTS
from ghost.checks.flaws import FLAWS, flaw_matrix
from ghost.errors import GhostError
from ghost.files.arrow import write_arrow
from ghost.files.atomic import write_text
from ghost.files.csv_out import write_csv
from ghost.files.keys import key_of
from ghost.log import log
from ghost.presentation.check_findings import check_findings
from ghost.presentation.findings import decision_findings, skipped_findings
from ghost.results import groups, layout, suggestions
from ghost.results.copies import ImageGroups, saved_groups
from ghost.results.extended import unlabelled_of
from ghost.results.notes import VERDICT_COLUMNS, Check, with_empty_columns
from ghost.results.plan import Plan
from ghost.results.readers import Outcomes
from ghost.results.records import recorded_key
from ghost.results.store import Store
from ghost.results.summary import with_boxes_counted
from ghost.settings import Settings
from ghost.steps.choose import choose_plan
from ghost.steps.conclusion import (
    no_matrix_yet,
    read_flaws,
    shared_summary,
    take_decisions,
    write_conclusion,
)

NOT_JUDGED = "With fewer than two classes, no label can be judged and there is no sanity matrix."


@dataclass(frozen=True)
class Unjudged:
    """Of the rows that were not dropped."""

    store: Store
    table: pa.Table
    group_problems: pa.Table


def write_plan(folder: Path, cores: int, **values: Any) -> str:
    """Features are still computed, since copies and related images are found through them."""
    settings = Settings(**values)
    if settings.probabilities:
        raise GhostError("--probabilities are of no use to a set with fewer than two classes")
    plan = replace(choose_plan(Store.open(folder), settings), trains=False)
    plan.write(folder)
    log.info(f"{NOT_JUDGED} Copies, leaks and flaws are still looked for.")
    return key_of(recorded_key(folder, "decode"), plan.key, plan.settings())


def write_nothing(file: Path, folder: Path, **_: Any) -> None:
    """An empty file, since the workflow waits for one from each step."""
    write_text(folder / file, "")


def write_no_suggestions(folder: Path) -> None:
    write_nothing(layout.BELIEFS, folder)
    if unlabelled := unlabelled_of(Store.open(folder)):
        table = pa.table({"id": unlabelled.index["id"], "place": np.arange(len(unlabelled))})
        table = with_empty_columns(table, suggestions.SCHEMA).select(suggestions.SCHEMA.names)
        write_arrow(folder / layout.SUGGESTIONS, table, classes=[], settings={})


def write_no_matrix(folder: Path, why: str = NOT_JUDGED, **_: Any) -> None:
    table, notes = no_matrix_yet(Store.open(folder), Plan.read(folder))
    notes["findings"] = [why]
    write_csv(
        folder / layout.SANITY_CSV, pa.table(dict.fromkeys(("label", "ghost_class", "count"), ()))
    )
    write_arrow(folder / layout.GHOSTS, table, **notes)


def draw_no_matrix(file: Path, folder: Path, why: str = NOT_JUDGED) -> None:
    from ghost.presentation.figures.style import save, statement

    save(statement("No sanity matrix", why), folder / file)


def conclude(folder: Path, decisions: list[str] | None, with_flaws: bool, **_: Any) -> None:
    store = Store.open(folder)
    decided = take_decisions(store, decisions)
    ghosts, ensemble = no_matrix_yet(store, Plan.read(folder))
    result = unjudged_rows(store, ghosts, read_flaws(store, with_flaws), decided.outcomes)
    image_groups = ImageGroups.of(store, decided.outcomes)
    summary = with_boxes_counted(row_summary(store, result.table), store, result.table)
    summary |= image_groups.summary()
    summary |= shared_summary(store, result.table, decided)
    findings = [
        *decision_findings(summary["decisions"]),
        *decided.remarks,
        NOT_JUDGED,
        *check_findings(summary),
        *skipped_findings(summary["skipped"]),
    ]
    checked: list[Check] = ["copies", "related"]
    write_conclusion(
        *(store, result, ensemble, decided, summary, findings),
        checked=[*checked, "flaws"] if with_flaws else checked,
        groups=image_groups,
    )


def unjudged_rows(
    store: Store, ghosts: pa.Table, flaws: pa.ChunkedArray, decided: Outcomes
) -> Unjudged:
    """Return the audit table with no verdict but people's own."""
    actions = np.full(len(store), None)
    for row, label in decided.items():
        if row < len(store):
            actions[row] = "drop" if label is None else "keep"
    copies, related = saved_groups(store)
    known = {
        "suggested": ghosts["label"],
        "verdict": np.where(actions == "keep", "ok", "not_judged"),
        "flaws": flaws,
        "copy_group": pa.array(copies, mask=copies < 0),
        "decision": pa.array(actions, pa.string()),
        "related_group": pa.array(related, mask=related < 0),
        **dict.fromkeys(("fits_rival", "conflict"), np.zeros(len(store), bool)),
    }
    verdicts = with_empty_columns(pa.table(known), VERDICT_COLUMNS)
    columns = {name: ghosts[name] for name in ghosts.column_names}
    columns |= {name: verdicts[name] for name in VERDICT_COLUMNS.names}
    columns |= {name: store.index[name] for name in store.task.columns}
    stays = actions != "drop"
    remaining = replace(store, index=store.index.filter(stays))
    return Unjudged(remaining, pa.table(columns).filter(stays), groups.SCHEMA.empty_table())


def row_summary(store: Store, table: pa.Table) -> dict[str, Any]:
    """Count the verdicts and flaws of the rows, for summary.json."""

    def counts(column: str | None = None, value: str | None = None) -> dict[str, Any]:
        rows = table.filter(table[column].to_numpy() == value) if column else table
        verdicts = dict.fromkeys(VERDICTS, 0) | Counter(rows["verdict"].to_pylist())
        unknown = dict.fromkeys(("estimated_wrong", "interval", "held_out_accuracy"))
        return {"images": len(rows), "verdicts": verdicts, **unknown}

    flawed = flaw_matrix(table["flaws"])
    return {
        "name": store.notes["name"],
        **counts(),
        "skipped": store.notes["skipped"],
        "splits": {name: counts("split", name) for name in sorted(set(table["split"].to_pylist()))},
        "classes": {name: counts("label", name) for name in store.classes},
        "shifts": {},
        "flaws": dict(zip(FLAWS, flawed.sum(axis=0).tolist(), strict=True)),
        "images_with_flaws": int(flawed.any(axis=1).sum()),
    }


# What takes the place of each step's usual action.
ACTIONS: dict[str, Callable[..., str | None]] = {
    "plan": write_plan,
    "neighbours": partial(write_nothing, layout.NEIGHBOURS),
    "evidence": partial(write_nothing, layout.EVIDENCE),
    "judge": write_no_suggestions,
    "self_check": partial(write_nothing, layout.SELF_CHECK),
    "aggregate": write_no_matrix,
    "conclude": conclude,
    "sanity_figure": partial(draw_no_matrix, Path("sanity.png")),
    "grid_figure": partial(draw_no_matrix, Path("grid.png")),
}
