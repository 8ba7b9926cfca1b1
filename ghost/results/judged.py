"""An audit's verdicts in the light of some decisions. Nothing is written."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from ghost.analysis.beliefs import Beliefs
from ghost.analysis.examples import Examples
from ghost.analysis.reviewed import DROPPED, UNDECIDED, beliefs_after_review
from ghost.analysis.verdicts import Verdicts, reach_verdicts
from ghost.checks.flaws import FLAWS, flaw_matrix, reasons
from ghost.errors import GhostError
from ghost.results import layout
from ghost.results.groups import constrain_groups
from ghost.results.judgements import beliefs_in, read_evidence
from ghost.results.migrate import require_step_records
from ghost.results.plan import Plan
from ghost.results.readers import Outcomes, read_result
from ghost.results.rows import Rows, copy_numbers, examples_of, related_numbers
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


def judge_with(store: Store, ghosts: pa.Table, flaws: pa.ChunkedArray, decided: Outcomes) -> Judged:
    """`ghosts` are the audit table's first columns, and `flaws` one more, for all of the store."""
    require_step_records(store.folder)
    decided = {row: new for row, new in decided.items() if row < len(store)}  # the labelled
    plan, (saved, notes) = Plan.read(store.folder), read_result(store, layout.BELIEFS)
    outcomes, numbers = np.full(len(store), UNDECIDED), {n: k for k, n in enumerate(store.classes)}
    outcomes[list(decided)] = [DROPPED if new is None else numbers[new] for new in decided.values()]
    examples, copies, given = examples_of(store, plan.evidence), copy_numbers(store), store.labels
    names, related = pa.array(store.classes), related_numbers(store)[outcomes != DROPPED]
    if decided:
        kept = np.flatnonzero(outcomes != DROPPED)
        beliefs = _refitted(store, examples, outcomes, kept)
        labels = np.where(outcomes >= 0, outcomes, given)
        examples = replace(examples, labels=labels, verified=outcomes >= 0).take(kept)
        ghosts, flaws, copies, given = (
            ghosts.take(kept),
            flaws.take(kept),
            copies[kept],
            given[kept],
        )
        index = _relabelled(store.index.take(kept), names.take(examples.labels))
        store, ghosts = replace(store, index=index), _relabelled(ghosts, index["label"])
        copies = np.where(np.bincount(copies + 1)[copies + 1] > 1, copies, -1)
    else:
        beliefs = beliefs_in(saved)

    problems: list[pa.Table] = []
    flawed = flaw_matrix(flaws)
    verdicts = reach_verdicts(
        beliefs,
        examples,
        lambda *odds: problems.append(constrain_groups(store, beliefs.candidates, *odds)),
        _blanks(flawed, plan),
    )

    def chance_of(classes: np.ndarray) -> pa.Array:
        chances = beliefs.with_label * (beliefs.candidates == classes[:, None])
        return pa.array(chances.sum(axis=1, dtype=float), mask=~verdicts.judged | (classes < 0))

    actions = pa.array((examples.labels != given).astype(int), mask=~examples.verified)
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
    }
    columns |= {name: store.index[name] for name in store.task.columns}
    table = pa.table({name: ghosts[name] for name in ghosts.column_names} | columns)
    return Judged(store, table, examples, verdicts, problems[0], notes["shifts"])


def _refitted(store: Store, examples: Examples, outcomes: np.ndarray, kept: np.ndarray) -> Beliefs:
    if not examples.is_evidence[kept].any() or not store.is_train[kept].any():
        raise GhostError("the decisions drop every training image, so nothing is left to judge")
    order, evidence = Rows.of(store).order, read_evidence(store.folder / layout.EVIDENCE)
    with threadpool_limits(1):
        beliefs = beliefs_after_review(evidence, examples.take(order), outcomes[order])
    places = np.argsort(order)[kept]
    return Beliefs(**{name: values[places] for name, values in vars(beliefs).items()})


def _relabelled(table: pa.Table, labels: pa.Array | pa.ChunkedArray) -> pa.Table:
    return table.set_column(table.column_names.index("label"), "label", labels)


def _blanks(flawed: np.ndarray, plan: Plan) -> np.ndarray | None:
    """None where they are placeholders, and the user's own features are what is judged."""
    blanks = flawed[:, FLAWS.index("blank")] | flawed[:, FLAWS.index("no_area")]
    return None if plan.features and blanks.mean() > 0.5 else blanks
