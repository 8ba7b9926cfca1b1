"""`sample`: drawing a spot check, whose answers settle how many annotations are wrong."""

from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa

from ghost.analysis.spot_check import FEWEST
from ghost.decisions.pixel_hashes import pixel_hashes_of
from ghost.decisions.proposal_lines import with_proposal_cells
from ghost.decisions.reading import with_rows
from ghost.decisions.worksheets import set_aside_if_typed
from ghost.errors import GhostError
from ghost.files.csv_out import write_csv
from ghost.log import log, quietly
from ghost.progress import counted
from ghost.results import layout
from ghost.results.extended import extended
from ghost.results.proposals import BOX_KINDS, MASK_KINDS
from ghost.results.readers import read_audit_table, taken_decisions
from ghost.results.reviewed_proposals import PROPOSED_KINDS, ReviewedProposals
from ghost.results.spot_check import USUAL_SIZE, spot_check_rows
from ghost.results.store import Store

SUBJECTS = {**{kind: (kind,) for kind in BOX_KINDS}, "masks": MASK_KINDS}


def sample(
    folder: str | PathLike[str],
    size: int = USUAL_SIZE,
    *,
    split: str | None = None,
    kind: str | None = None,
    quiet: bool = False,
) -> pa.Table:
    """Draw a stratified random sample of an audit's labels and proposals, for spot_check.csv.

    Args:
        folder: The audit's folder.
        size: How many rows to draw, beyond those that the audit has decisions for.
        split: Draw labels from this split alone.
        kind: Ask only about 'labels', 'missing_box', 'loose_box', 'background_box' or 'masks'. By
            default, labels and proposals get half of the rows each.
        quiet: Say nothing.

    Returns:
        The file's table: `id`, `label`, an empty `action`, and no word of the audit's chances.
        A proposal has its `kind`, its `box` and the `suggested` class too.
        Audit again with the answers as `decisions`, and the summary has a confidence interval.
    """
    if size < FEWEST:
        raise GhostError(f"a spot check needs {FEWEST} rows or more to tell anything, not {size}")
    store = Store.open(Path(folder))
    decided, review = taken_decisions(store), ReviewedProposals.audited(store)
    asks_labels, kinds = _subjects(store, review, kind, split)
    labels = len(spot_check_rows(store, size, decided, split)) if asks_labels else 0
    for_labels = min(labels, max(size - size // 2, FEWEST))
    proposals = review.spot_check(size - for_labels, kinds)
    rows = spot_check_rows(store, size - len(proposals), decided, split) if labels else np.arange(0)
    table = _label_rows(store, rows)
    if len(proposals):
        table = with_proposal_cells(with_rows(table, _proposal_rows(review, proposals)), store)
    path, is_decided = store.folder / layout.SPOT_CHECK_CSV, decided or review.on_proposals
    what = ["keep, relabel (and correct the label) or drop"] * bool(len(rows) or not len(proposals))
    what += ["accept or reject beside a proposal"] * bool(len(proposals))
    with quietly(quiet):
        set_aside_if_typed(path)
        write_csv(path, table)
        log.info(
            f"Wrote {counted(len(table), 'row')} to {path}. Answer them under Spot check on the "
            f"page, or under action type {', and '.join(what)}. Then run the audit again with "
            f"--decisions for that file{', and for the earlier ones' * bool(is_decided)}."
        )
    return table


def _subjects(
    store: Store, review: ReviewedProposals, kind: str | None, split: str | None
) -> tuple[bool, list[str]]:
    """Whether to ask about labels, and about which kinds of proposal."""
    if kind not in (None, "labels", *SUBJECTS):
        raise GhostError(f"--kind is labels, {', '.join(SUBJECTS)}, not {kind!r}")
    has_labels = "labels" in read_audit_table(store)[1]["checked"] and not store.has_masks
    asks_labels = has_labels and kind in (None, "labels")
    wanted = PROPOSED_KINDS if kind is None else SUBJECTS.get(kind, ())
    kinds = [name for name in wanted if name in review.notes["checked"]]
    if not asks_labels and not kinds:
        what = "judged no labels" if kind in (None, "labels") else f"did not check for {kind}"
        raise GhostError(f"the audit in {store.folder} {what}, so there are none to sample")
    if split is not None and not asks_labels:
        raise GhostError("proposals are drawn from all splits at once; leave out --split")
    return asks_labels, kinds * (split is None)


def _label_rows(store: Store, rows: np.ndarray) -> pa.Table:
    table = store.index.select(["id", "label"]).take(rows)
    table = table.append_column("action", pa.nulls(len(rows), pa.string()))
    for name in () if store.has_masks else store.task.columns:
        table = table.append_column(name, store.index[name].take(rows))
    hashes = pa.array(pixel_hashes_of(extended(store), rows), pa.string())
    return table.append_column("picture", hashes)


def _proposal_rows(review: ReviewedProposals, rows: np.ndarray) -> pa.Table:
    names = ["id", "label", "image", "box", "kind", "suggested", "remark"]
    return review.proposals.select(names).take(rows).replace_schema_metadata()
