"""The steps of `check_labels` on a result folder, with what each finds kept for the next."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from ghost.analysis.beliefs import infer_beliefs
from ghost.analysis.evidence import gather_evidence
from ghost.analysis.judges import JudgeInputs
from ghost.analysis.label_model import fit_label_model
from ghost.analysis.memorised import refuse_memorised_labels
from ghost.analysis.own_model import require_held_out
from ghost.analysis.payoff import measure_payoff
from ghost.analysis.self_check import check_itself
from ghost.analysis.shift import measure_shifts
from ghost.analysis.space import map_space
from ghost.analysis.verdicts import reach_verdicts
from ghost.files.arrow import read_arrow, to_array
from ghost.files.atomic import write_text
from ghost.files.matrix import read_matrix
from ghost.files.runs import Scores, read_run
from ghost.results import layout
from ghost.results.answers import write_consensus
from ghost.results.judgements import (
    beliefs_in,
    read_evidence,
    save_beliefs,
    save_evidence,
)
from ghost.results.names import read_name_chances
from ghost.results.plan import JUDGING, Plan
from ghost.results.rows import Rows, split_names
from ghost.results.store import Store
from ghost.results.suggestions import write_suggestions
from ghost.steps.caching import cached_file
from ghost.training.recipe import FOLDS

JUDGE_INPUTS = layout.INPUTS, layout.COPIES, layout.NEIGHBOURS, layout.NAMES


@dataclass(frozen=True)
class HeldOutDistances:
    """For each row, the mean over the runs that did not train on it."""

    folds: list[Scores]
    rows: Rows

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, positions: slice | np.ndarray) -> np.ndarray:
        wanted, classes = self.rows.order[positions], self.rows.classes
        total, runs = (
            np.zeros((len(wanted), classes), np.float32),
            np.zeros(len(wanted), np.float32),
        )
        for scores in (fold for fold in self.folds if len(fold.row)):
            at = np.searchsorted(scores.row, wanted).clip(max=len(scores.row) - 1)
            scored = scores.row[at] == wanted
            total[scored] += scores.distances(at[scored], classes)
            runs += scored
        return np.divide(total, runs[:, None], out=np.ones_like(total), where=runs[:, None] > 0)


def read_judge_inputs(store: Store) -> JudgeInputs:
    """In the order of `Rows`."""
    folder, plan, rows = store.folder, Plan.read(store.folder), Rows.of(store)
    examples, found = rows.examples(store, plan.evidence), read_arrow(folder / layout.NEIGHBOURS)[0]
    near = to_array(found["neighbours"]), to_array(found["isolation"])
    space = map_space(read_matrix(folder / layout.INPUTS), examples, near)
    probabilities = read_matrix(folder / layout.PROBABILITIES) if plan.probabilities else None
    names = read_name_chances(folder, len(rows))
    if not plan.from_scratch:
        return JudgeInputs(examples, space, probabilities, name_chances=names)
    folds = [read_run(plan.run_path(folder, JUDGING, fold))[0] for fold in range(FOLDS)]
    return JudgeInputs(examples, space, probabilities, HeldOutDistances(folds, rows), names)


@cached_file(layout.EVIDENCE, *JUDGE_INPUTS)
def write_evidence(folder: Path) -> None:
    store = Store.open(folder)
    with threadpool_limits(1):
        inputs = read_judge_inputs(store)
        assert inputs.space is not None
        if isinstance(inputs.probabilities, np.ndarray):
            require_held_out(inputs.probabilities, inputs.examples, inputs.space.neighbours)
        shifts = measure_shifts(inputs.space, inputs.examples, split_names(store), store.classes)
        evidence = gather_evidence(inputs)
        refuse_memorised_labels(inputs, evidence)
    save_evidence(
        folder / layout.EVIDENCE, evidence, classes=store.classes, settings={}, shifts=shifts
    )


def judge(folder: Path) -> None:
    store, plan = Store.open(folder), Plan.read(folder)
    rows, evidence = Rows.of(store), read_evidence(folder)
    examples = rows.examples(store, plan.evidence)
    with threadpool_limits(1):
        beliefs = infer_beliefs(fit_label_model(evidence, examples), evidence, examples)
        write_suggestions(store, examples)
        write_consensus(store, beliefs, np.argsort(rows.order))
    notes = {"classes": store.classes, "settings": plan.settings(), "audit_id": store.audit_id}
    notes["shifts"] = read_arrow(folder / layout.EVIDENCE)[1]["shifts"]
    save_beliefs(folder / layout.BELIEFS, beliefs, np.argsort(rows.order), **notes)


@cached_file(layout.SELF_CHECK, *JUDGE_INPUTS, layout.BELIEFS)
def self_check(folder: Path) -> None:
    store = Store.open(folder)
    beliefs = beliefs_in(read_arrow(folder / layout.BELIEFS)[0].take(Rows.of(store).order))
    with threadpool_limits(1):
        inputs = read_judge_inputs(store)
        real = reach_verdicts(beliefs, inputs.examples)
        del beliefs
        result = check_itself(inputs, real, split_names(store))
        result["cleaning"] = measure_payoff(inputs, store.is_train[Rows.of(store).order])
    write_text(folder / layout.SELF_CHECK, json.dumps(result, indent=1))
