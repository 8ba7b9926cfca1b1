"""The step that proposes missing and loose boxes, and wrong regions of masks."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from ghost.dense.base import DenseHead, Outcome
from ghost.errors import GhostError
from ghost.files.keys import key_of
from ghost.results.plan import Plan
from ghost.results.proposals import SCHEMA, ProposalNotes, write_proposals
from ghost.results.records import recorded_key
from ghost.results.store import Store
from ghost.steps import PROPOSE, predictions_state
from ghost.steps.box_head import box_head
from ghost.steps.dense import DenseRun
from ghost.steps.mask_head import mask_head, with_outlines

SWITCHED_OFF = "--no-proposals was given"


def heads_of(store: Store, predictions: str | None) -> list[DenseHead]:
    """Return the heads that fit the set's annotations. Unfit predictions are refused here."""
    if predictions and not store.has_boxes:
        raise GhostError(
            "--predictions are a detector's boxes, and this set has none; a classifier's output "
            "goes in --probabilities"
        )
    heads: list[DenseHead | None] = [box_head(store, predictions), mask_head(store)]
    return [head for head in heads if head]


def propose(
    folder: Path, proposals: bool, predictions: str | None, device: str, cores: int
) -> None:
    run = dense_run(folder, predictions, device, cores)
    why_not = (run.why_not() if proposals else SWITCHED_OFF) if run.heads else None
    observed = run.observe() if run.heads and not why_not else {}
    outcome = _as_one([head.conclude(observed.get(head.name), why_not) for head in run.heads])
    notes = ProposalNotes(checked=outcome.checked, remarks=outcome.remarks, figures=outcome.figures)
    write_proposals(run.store, with_outlines(run.store, outcome.proposals, observed), notes)


def dense_run(folder: Path, predictions: str | None, device: str, cores: int) -> DenseRun:
    store = Store.open(folder)
    key = key_of(PROPOSE.version, recorded_key(folder, "decode"), predictions_state(predictions))
    return DenseRun(store, Plan.read(folder), heads_of(store, predictions), key, device, cores)


def _as_one(outcomes: Sequence[Outcome]) -> Outcome:
    tables = [SCHEMA.empty_table(), *(outcome.proposals for outcome in outcomes)]
    return Outcome(
        pa.concat_tables(tables, promote_options="permissive"),
        [kind for outcome in outcomes for kind in outcome.checked],
        [remark for outcome in outcomes for remark in outcome.remarks],
        {name: value for outcome in outcomes for name, value in outcome.figures.items()},
    )
