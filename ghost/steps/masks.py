"""The steps of a set of masks. Its rows are images, which are judged by the proposals on them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ghost.errors import GhostError
from ghost.files.keys import key_of
from ghost.presentation.check_findings import check_findings
from ghost.presentation.findings import decision_findings, skipped_findings
from ghost.results.copies import ImageGroups
from ghost.results.mask_verdicts import with_mask_verdicts
from ghost.results.notes import Check
from ghost.results.plan import Plan
from ghost.results.records import recorded_key
from ghost.results.reviewed_proposals import ReviewedProposals
from ghost.results.store import Store
from ghost.settings import Settings
from ghost.steps import checks_only
from ghost.steps.choose import choose_plan
from ghost.steps.conclusion import (
    no_matrix_yet,
    read_flaws,
    shared_summary,
    take_decisions,
    write_conclusion,
)

NO_MATRIX = "The sanity matrix is for sets with one class an image or a box, and not for masks."


def write_plan(folder: Path, cores: int, **values: Any) -> str:
    """Whole images' features are computed too: copies and related images are found through them."""
    store, settings = Store.open(folder), Settings(**values)
    unfit = {
        "--thorough": settings.thorough,
        "--probabilities": settings.probabilities,
        "--group-column": store.index["group"].null_count < len(store),
    }
    if flag := next((flag for flag, is_given in unfit.items() if is_given), None):
        raise GhostError(f"{flag} is for a set with one class an image, and this one has masks")
    plan = replace(choose_plan(store, settings), trains=False)
    plan.write(folder)
    return key_of(recorded_key(folder, "decode"), plan.key, plan.settings())


def conclude(folder: Path, decisions: list[str] | None, with_flaws: bool, **_: Any) -> None:
    store = Store.open(folder)
    decided = take_decisions(store, decisions)
    review = ReviewedProposals.of(store, decided.outcomes, decided.on_proposals)
    ghosts, ensemble = no_matrix_yet(store, Plan.read(folder))
    rows = checks_only.unjudged_rows(store, ghosts, read_flaws(store, with_flaws), decided.outcomes)
    judged = replace(rows, table=with_mask_verdicts(rows.table, review))
    groups = ImageGroups.of(store, decided.outcomes)

    summary = checks_only.row_summary(store, judged.table) | groups.summary()
    summary |= shared_summary(store, judged.table, decided)
    summary["classes"] = {}  # an image has no one class; the proposals' figures count the pixels
    if "wrong_masks" in summary:
        for split, counts in summary["splits"].items():
            counts |= review.wrong_masks(split).as_summary()
    findings = [
        *decision_findings(summary["decisions"]),
        *decided.remarks,
        *check_findings(summary),
        *skipped_findings(summary["skipped"]),
    ]
    checked: list[Check] = ["copies", "related"]
    write_conclusion(
        *(store, judged, ensemble, decided, summary, findings),
        checked=[*checked, "flaws"] if with_flaws else checked,
        groups=groups,
    )


ACTIONS: dict[str, Callable[..., str | None]] = checks_only.ACTIONS | {
    "plan": write_plan,
    "conclude": conclude,
    "aggregate": partial(checks_only.write_no_matrix, why=NO_MATRIX),
    "sanity_figure": partial(checks_only.draw_no_matrix, Path("sanity.png"), why=NO_MATRIX),
    "grid_figure": partial(checks_only.draw_no_matrix, Path("grid.png"), why=NO_MATRIX),
}
