"""The steps of a set in which an image has any number of tags. No network is trained."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ghost.analysis.space import map_space
from ghost.analysis.tags.beliefs import TagEvidence, infer_tag_beliefs
from ghost.analysis.tags.own_model import require_held_out_outputs
from ghost.analysis.tags.verdicts import of_images
from ghost.errors import GhostError
from ghost.files.keys import hash_files, key_of
from ghost.files.matrix import read_matrix
from ghost.presentation.tag_findings import NO_MATRIX, tag_findings
from ghost.results import layout
from ghost.results.copies import ImageGroups
from ghost.results.notes import Check
from ghost.results.plan import Plan
from ghost.results.records import recorded_key
from ghost.results.rows import Rows
from ghost.results.store import Store
from ghost.results.tags import judge_tags, matrix_of, save_tag_beliefs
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


def write_plan(folder: Path, cores: int, **values: Any) -> str:
    store, settings = Store.open(folder), Settings(**values)
    if settings.thorough or store.index["group"].null_count < len(store):
        flag = "--thorough" if settings.thorough else "--group-column"
        raise GhostError(f"{flag} is for a set with one class an image, and this one has tags")
    matrix_of(store)  # refuse before the long work
    plan = replace(choose_plan(store, settings), trains=False)
    plan.write(folder)
    probabilities = plan.probabilities and hash_files([Path(plan.probabilities)])
    return key_of(recorded_key(folder, "decode"), plan.key, plan.settings(), probabilities)


def judge(folder: Path) -> None:
    store, plan = Store.open(folder), Plan.read(folder)
    rows = Rows.of(store)
    matrix, examples = matrix_of(store)[rows.order], of_images(rows.examples(store, plan.evidence))
    chances = read_matrix(folder / layout.PROBABILITIES) if plan.probabilities else None
    with threadpool_limits(1):  # sums then round alike on any number of cores
        space = map_space(read_matrix(folder / layout.INPUTS), examples)
        if chances is not None:
            require_held_out_outputs(chances, matrix, examples, space.neighbours)
        beliefs, is_learnt = infer_tag_beliefs(TagEvidence.gather(matrix, examples, space, chances))
    save_tag_beliefs(store, beliefs.take(np.argsort(rows.order)), is_learnt)


def conclude(folder: Path, decisions: list[str] | None, with_flaws: bool, **_: Any) -> None:
    store = Store.open(folder)
    decided = take_decisions(store, decisions)
    ghosts, ensemble = no_matrix_yet(store, Plan.read(folder))
    judged = judge_tags(store, ghosts, read_flaws(store, with_flaws), decided.outcomes)
    groups = ImageGroups.of(store, decided.outcomes)
    summary = judged.summary | groups.summary(judged.recognised)
    summary |= shared_summary(store, judged.table, decided)
    checked: list[Check] = ["labels", "bounds", "copies", "related"]
    write_conclusion(
        *(store, judged, ensemble, decided, summary, tag_findings(summary, decided.remarks)),
        checked=[*checked, "flaws"] if with_flaws else checked,
        groups=groups,
    )


ACTIONS = checks_only.ACTIONS | {
    "plan": write_plan,
    "judge": judge,
    "conclude": conclude,
    "aggregate": partial(checks_only.write_no_matrix, why=NO_MATRIX),
    "sanity_figure": partial(checks_only.draw_no_matrix, Path("sanity.png"), why=NO_MATRIX),
    "grid_figure": partial(checks_only.draw_no_matrix, Path("grid.png"), why=NO_MATRIX),
}
