"""The steps of a set of masks. Its rows are images, which are judged by the proposals on them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ghost.analysis.verdicts import DOUBTFUL_FROM
from ghost.errors import GhostError
from ghost.files.keys import key_of
from ghost.presentation.check_findings import check_findings
from ghost.presentation.findings import decision_findings, skipped_findings
from ghost.results.copies import ImageGroups
from ghost.results.masks import Masks
from ghost.results.notes import Check
from ghost.results.plan import Plan
from ghost.results.records import recorded_key
from ghost.results.reviewed_proposals import ReviewedProposals
from ghost.results.store import Store, class_numbers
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
WRONG_FROM = 0.9  # higher than for a label, since no noise floor vouches for these chances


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
    judged = replace(rows, table=_with_verdicts(rows.table, review))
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


def _with_verdicts(table: pa.Table, review: ReviewedProposals) -> pa.Table:
    """The table lacks the images that were dropped."""
    rows = class_numbers(table["id"], review.store.index["id"].combine_chunks())
    chances = review.image_chances()[rows]
    is_kept = table["decision"].is_valid().to_numpy()
    is_judged = _judged_images(review)[rows] | is_kept
    verdicts = np.select(
        [chances >= WRONG_FROM, chances >= DOUBTFUL_FROM, is_judged],
        ["wrong", "doubtful", "ok"],
        "not_judged",
    )
    p_wrong = pa.array(chances, mask=~is_judged & (chances == 0))
    for name, column in {"p_wrong": p_wrong, "verdict": pa.array(verdicts)}.items():
        table = table.set_column(table.column_names.index(name), name, column)
    return table


def _judged_images(review: ReviewedProposals) -> np.ndarray:
    """Those with a mask that a head saw, unless most of its objects are of unlearnt classes."""
    masks = Masks.of(review.store)
    if masks is None or "wrong_region" not in review.notes["checked"]:
        return np.zeros(len(review.store), bool)
    unlearnt = review.notes["figures"].get("unlearnt_mask_classes", [])
    objects = masks.counts * (np.arange(len(masks.classes)) != masks.background)
    is_known = objects[:, np.isin(masks.classes, unlearnt)].sum(1) <= objects.sum(1) / 2
    return masks.counts.any(axis=1) & is_known


ACTIONS: dict[str, Callable[..., str | None]] = checks_only.ACTIONS | {
    "plan": write_plan,
    "conclude": conclude,
    "aggregate": partial(checks_only.write_no_matrix, why=NO_MATRIX),
    "sanity_figure": partial(checks_only.draw_no_matrix, Path("sanity.png"), why=NO_MATRIX),
    "grid_figure": partial(checks_only.draw_no_matrix, Path("grid.png"), why=NO_MATRIX),
}
