"""An audit's verdicts in the light of some decisions. Nothing is written."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from ghost.analysis.beliefs import Beliefs
from ghost.analysis.chances import Chances
from ghost.analysis.consensus.prior import AnsweredPrior, with_consensus, with_votes
from ghost.analysis.examples import DROPPED, Examples
from ghost.analysis.reviewed import beliefs_after_review
from ghost.analysis.verdicts import Verdicts, reach_verdicts
from ghost.checks.flaws import FLAWS, flaw_matrix, reasons
from ghost.errors import GhostError
from ghost.results import layout
from ghost.results.answers import answers_of, has_answers
from ghost.results.error_counts import assess, estimates_of
from ghost.results.groups import constrain_groups
from ghost.results.judgements import read_evidence
from ghost.results.plan import Plan
from ghost.results.readers import Outcomes, read_result
from ghost.results.rows import Rows, copy_numbers, related_numbers
from ghost.results.store import Store, class_numbers


@dataclass(frozen=True)
class Judged:
    """Of the images that were not dropped, under their decided labels."""

    store: Store
    table: pa.Table
    examples: Examples
    verdicts: Verdicts
    group_problems: pa.Table
    shifts: dict[str, Any]
    estimates: dict[str, Any]  # of the wrong labels, as in summary.json


def judge_with(store: Store, ghosts: pa.Table, flaws: pa.ChunkedArray, decided: Outcomes) -> Judged:
    """`ghosts` are the audit table's first columns, and `flaws` one more, for all of the store."""
    assessment, plan = assess(store, decided), Plan.read(store.folder)
    outcomes, estimates = assessment.outcomes, estimates_of(store, assessment)
    beliefs, examples, chances = (
        assessment.prior.beliefs,
        assessment.prior.examples,
        assessment.chances,
    )
    shifts = read_result(store, layout.BELIEFS)[1]["shifts"]
    kept, names = np.flatnonzero(outcomes != DROPPED), pa.array(store.classes)
    copies, related = copy_numbers(store)[kept], related_numbers(store)[kept]
    relabelled = assessment.is_wrong[kept].astype(int)
    if assessment.is_decided.any():
        beliefs = _refitted(store, examples, outcomes, kept)
        chances = Chances(*(values[kept] for values in assessment.chances_by(beliefs.suspicion)))
        if isinstance(prior := assessment.prior, AnsweredPrior):  # answers outrank the refit
            beliefs = with_consensus(beliefs, assessment.decided_examples, prior.consensus)
            chances = Chances(*(values[kept] for values in assessment.chances))
        beliefs, examples = beliefs.take(kept), assessment.decided_examples.take(kept)
        index = _relabelled(store.index.take(kept), names.take(examples.labels))
        store, ghosts = replace(store, index=index), _relabelled(ghosts.take(kept), index["label"])
        flaws, copies = (
            flaws.take(kept),
            np.where(np.bincount(copies + 1)[copies + 1] > 1, copies, -1),
        )

    problems: list[pa.Table] = []
    flawed = flaw_matrix(flaws)
    verdicts = reach_verdicts(
        beliefs,
        examples,
        chances,
        lambda *odds: problems.append(constrain_groups(store, beliefs.candidates, *odds)),
        _blanks(flawed, plan),
    )
    if has_answers(store):
        verdicts = with_votes(verdicts, examples, answers_of(store))

    def chance_of(classes: np.ndarray) -> pa.Array:
        shares = verdicts.posterior * (beliefs.candidates == classes[:, None])
        return pa.array(shares.sum(axis=1, dtype=float), mask=~verdicts.judged | (classes < 0))

    actions = pa.array(relabelled, mask=~examples.verified)
    columns = verdicts.columns(names) | {
        "p_suggested": pa.array(verdicts.p_suggested, mask=~verdicts.judged),
        "flaws": flaws,
        "copy_group": pa.array(copies, mask=copies < 0),
        "strangeness": pa.array(verdicts.strangeness),
        "reason": reasons(flawed, verdicts.unclear),
        "p_rival": chance_of(verdicts.rival),
        "p_ghost": chance_of(class_numbers(ghosts["ghost_class"], names)),
        "fits_rival": pa.array(verdicts.fits_rival),
        "decision": pa.array(["keep", "relabel"]).take(actions),
        "related_group": pa.array(related, mask=related < 0),
        "conflict": pa.array(verdicts.conflict),
    }
    columns |= {name: store.index[name] for name in store.task.columns}
    table = pa.table({name: ghosts[name] for name in ghosts.column_names} | columns)
    return Judged(store, table, examples, verdicts, problems[-1], shifts, estimates)


def _refitted(store: Store, examples: Examples, outcomes: np.ndarray, kept: np.ndarray) -> Beliefs:
    if not examples.is_evidence[kept].any() or not store.is_train[kept].any():
        raise GhostError("the decisions drop every training image, so nothing is left to judge")
    order, evidence = Rows.of(store).order, read_evidence(store.folder)
    with threadpool_limits(1):
        beliefs = beliefs_after_review(evidence, examples.take(order), outcomes[order])
    return beliefs.take(np.argsort(order))


def _relabelled(table: pa.Table, labels: pa.Array | pa.ChunkedArray) -> pa.Table:
    return table.set_column(table.column_names.index("label"), "label", labels)


def _blanks(flawed: np.ndarray, plan: Plan) -> np.ndarray | None:
    """None where they are placeholders, and the user's own features are what is judged."""
    blanks = flawed[:, FLAWS.index("blank")] | flawed[:, FLAWS.index("no_area")]
    return None if plan.features and blanks.mean() > 0.5 else blanks
