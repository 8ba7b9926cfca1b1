"""Weighing all held-out evidence into each image's chance of belonging to each class."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from ghost.analysis.beliefs import infer_beliefs
from ghost.analysis.discriminant import HeldOutDiscriminant
from ghost.analysis.evidence import Evidence, joined, shortlist
from ghost.analysis.neighbours import neighbour_votes
from ghost.analysis.ridge import LeaveOneOutRidge
from ghost.analysis.verdicts import chance_wrong, recovery
from ghost.data.store import Store
from ghost.files import layout
from ghost.files.arrow import from_matrix, read_arrow, to_array, write_arrow
from ghost.files.atomic import write_text
from ghost.files.matrix import blocks, read_matrix
from ghost.files.runs import Scores, read_run
from ghost.stages.plan import Plan
from ghost.stages.rows import Originals, Rows
from ghost.training.recipe import FOLDS

RIDGE_PENALTIES = (1.0, 8.0)
CELLS_AT_ONCE = 4_000_000


def gather_evidence(folder: Path, rows: Rows, planted: bool = False) -> Evidence:
    plan, prefix = Plan.read(folder), "planted-" if planted else ""
    labels = rows.planted_labels() if planted else rows.labels
    strict, ghost = (
        [read_run(plan.run_path(folder, prefix + role, fold))[0] for fold in range(FOLDS)]
        for role in ("strict", "ghost")
    )
    neighbours = to_array(read_arrow(folder / layout.NEIGHBOURS)[0]["neighbours"])
    descriptors = read_matrix(folder / layout.DESCRIPTORS)
    originals = Originals.find(read_matrix(folder / layout.INPUTS), rows)
    trained, points = originals.trained, descriptors[originals.trained]
    ridge = LeaveOneOutRidge(points, labels[trained], rows.classes)
    linear = HeldOutDiscriminant(points, labels[trained], originals.folds[trained], rows.classes)
    del points
    fitted_as = np.where(originals.folds < 0, -1, labels[originals.of])
    parts = [
        shortlist(
            labels[block],
            _held_out_distances(strict, rows.order[block], rows.classes),
            _held_out_distances(ghost, rows.order[block], rows.classes),
            neighbour_votes(neighbours[block], labels, rows.classes),
            ridge.votes(descriptors[block], fitted_as[block], RIDGE_PENALTIES),
            linear.scores(descriptors[block], originals.folds[block]),
        )
        for block in blocks(len(rows), min(4096, CELLS_AT_ONCE // rows.classes))
    ]
    _, distinct = np.unique(originals.of * rows.classes + labels, return_index=True)
    return replace(joined(parts), distinct=np.sort(distinct))


def _held_out_distances(folds: list[Scores], wanted: np.ndarray, classes: int) -> np.ndarray:
    """The mean over the runs that did not train on a row: one, or all for a test row."""
    total, runs = np.zeros((len(wanted), classes), np.float32), np.zeros(len(wanted), np.float32)
    for scores in (fold for fold in folds if len(fold.row)):
        at = np.searchsorted(scores.row, wanted).clip(max=len(scores.row) - 1)
        scored = scores.row[at] == wanted
        total[scored] += scores.distances(at[scored], classes)
        runs += scored
    return total / runs[:, None]


def judge(folder: Path) -> None:
    store = Store.open(folder)
    rows = Rows.of(store)
    evidence = gather_evidence(folder, rows)
    beliefs = infer_beliefs(evidence, rows.train, rows.classes)
    arrays = {
        "candidates": evidence.candidates,
        "from_image": beliefs.from_image,
        "with_label": beliefs.with_label,
        "misfit": evidence.misfit,
        "isolation": to_array(read_arrow(folder / layout.NEIGHBOURS)[0]["isolation"]),
    }
    ordered = {name: rows.in_store_order(array) for name, array in arrays.items()}
    table = pa.table({name: from_matrix(a) if a.ndim == 2 else a for name, a in ordered.items()})
    settings = Plan.read(folder).settings()
    write_arrow(folder / layout.BELIEFS, table, classes=store.classes, settings=settings)


def self_check(folder: Path) -> None:
    """Judge the labels with errors planted in them, and count how many come back."""
    rows = Rows.of(Store.open(folder))
    beliefs = infer_beliefs(gather_evidence(folder, rows, planted=True), rows.train, rows.classes)
    planted = (rows.planted_labels() != rows.labels)[: rows.train]
    result = recovery(chance_wrong(beliefs.with_label)[: rows.train], planted)
    write_text(folder / layout.SELF_CHECK, json.dumps(result, indent=1))
