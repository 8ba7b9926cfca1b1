"""The benchmark of missing, loose and background boxes, beside cleanlab's ObjectLab."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit

from ghost import steps
from ghost.bench.box_faults import (
    Faults,
    average_precision,
    gain_in_iou,
    is_inside,
    pennfudan_table,
    planted,
    second_labelling,
    truth_met,
    without_added_people,
)
from ghost.bench.detection_plot import plot_average_precision
from ghost.bench.objectlab import ObjectLab
from ghost.bench.results import write_results
from ghost.bench.scores import OURS
from ghost.bench.spot_checks import proposal_scores
from ghost.bench.suite import require_sets
from ghost.dataset.detections import Detections, corners_of
from ghost.dense.base import Observations
from ghost.dense.boxes.annotations import BoxAnnotations
from ghost.dense.boxes.head import BoxHead
from ghost.dense.boxes.proposals import box_outcome
from ghost.devices.hardware import describe_hardware
from ghost.files.arrow import to_array
from ghost.log import log
from ghost.results.store import class_numbers
from ghost.settings import Request
from ghost.steps.folder import claimed
from ghost.steps.propose import dense_run

SETS = {
    "fruits": "fruits",
    "chess": "jsansao+ChessPiecesv23",
    "helmets": "helmets500",
    "coco": "coco128_yolo/object_detection/config.yaml",
}
SEED = 2026
LISTED, LIKELY, TOP = 0.2, 0.5, 100
Row = dict[str, Any]


def run_boxes_benchmark(out: Path, data: Path) -> pa.Table:
    """Write boxes.arrow, .csv and .png. `data` holds `bccd`, and perhaps the other sets."""
    require_sets(data, "bccd")
    relabelled = partial(second_labelling, path=data / "bccd_second_labelling.csv")
    rows = list(set_rows("bccd", data / "bccd", out, relabelled))
    if (people := data / "pennfudan").is_dir():
        table = pennfudan_table(people, out / "boxes" / "pennfudan.csv")
        rows += set_rows("pennfudan", table, out, partial(without_added_people, folder=people))
    for name, source in SETS.items():
        if (data / source).exists():
            rows += set_rows(name, data / source, out, partial(planted, seed=SEED))
    figure = plot_average_precision(rows, "kind", "boxes")
    return write_results(out / "boxes", rows, figure, describe_hardware("cpu"), {})


def set_rows(
    name: str, source: Path, out: Path, faults_of: Callable[[BoxAnnotations], Faults]
) -> Iterator[Row]:
    """Run the audit's own step on the set's faulty boxes. A rerun is quick."""
    folder, request = out / "boxes" / name, Request(source=str(source.absolute()))
    with claimed(folder, None, ()):
        for step in (steps.DECODE, steps.PLAN, steps.TWINS):
            step.update(folder, request)
        run = dense_run(folder, None, request.device, request.cores)
        head = run.heads[0]
        assert isinstance(head, BoxHead)
        faults = faults_of(head.annotations)
        observed = replace(run, heads=[BoxHead(faults.annotations)]).observe()[head.name]
    about = {
        "set": name,
        "images": len(head.annotations.image_ids),
        "boxes": len(head.annotations.boxes),
    }
    for row in (*our_rows(faults, observed), *objectlab_rows(faults, observed)):
        log.info(str(about | row))
        yield about | row


def our_rows(faults: Faults, observed: Observations) -> Iterator[Row]:
    outcome, annotations = box_outcome(faults.annotations, observed), faults.annotations
    for kind in outcome.checked:
        table = outcome.proposals.filter(pc.field("kind") == kind).sort_by(
            [("chance", "descending")]
        )
        proposed, more = _detections(table, annotations), {}
        if kind == "missing_box":
            proposed = _where_known(proposed, faults)
            met, count = truth_met(proposed, faults.missing), len(faults.missing)
            is_right, more = met >= 0, _inside_found(met[proposed.scores >= LISTED], faults)
        elif count := len(truth := faults.loose if kind == "loose_box" else faults.background):
            ids = table["annotation"].to_pylist()
            is_right = np.isin(ids, list(truth))
            if kind == "loose_box":
                before, after = gain_in_iou(faults, ids, proposed.corners)
                more = {"iou_given": before, "iou_proposed": after}
        else:
            continue
        row = _ranking_row(kind, OURS, is_right, count) | more | outcome.figures
        row |= proposal_scores(proposed.scores, is_right) if len(proposed) else {}
        row["ap_listed"] = average_precision(is_right[proposed.scores >= LISTED], count)
        for name, least in {"listed": LISTED, "likely": LIKELY}.items():
            rows = proposed.scores >= least
            row |= {name: int(rows.sum()), f"{name}_right": int(is_right[rows].sum())}
            row[f"{name}_expected"] = float(proposed.scores[rows].sum())
        yield row


def objectlab_rows(faults: Faults, observed: Observations) -> Iterator[Row]:
    """Its best setting for each kind, chosen with the truth in hand."""
    found = observed["candidates"]
    columns = (to_array(found[name]) for name in ("image", "corners", "label"))
    images, corners, labels = columns
    predicted = Detections(images, corners, labels, expit(to_array(found["strength"]) / 2))
    peer, tried = ObjectLab(faults.annotations, predicted), []
    for setting, scores in peer.overlooked():
        order = np.lexsort((-peer.predicted.scores, scores))[: np.isfinite(scores).sum()]
        met = truth_met(_where_known(peer.predicted[order], faults), faults.missing)
        row = _ranking_row("missing_box", "cleanlab", met >= 0, len(faults.missing))
        tried.append(row | _inside_found(met, faults) | {"tuned": setting})
    yield max(tried, key=lambda row: row["ap"])
    if faults.loose:
        is_loose = np.isin(faults.annotations.box_ids, list(faults.loose))
        tried = [
            _ranking_row("loose_box", "cleanlab", is_loose[scores.argsort()], len(faults.loose))
            | {"tuned": setting}
            for setting, scores in peer.badly_located()
        ]
        yield max(tried, key=lambda row: row["ap"])


def _detections(proposals: pa.Table, annotations: BoxAnnotations) -> Detections:
    images = class_numbers(proposals["image"], list(annotations.image_ids))
    corners = corners_of(to_array(proposals["box"])) / np.tile(annotations.sizes[images], 2)
    return Detections(images, corners, np.full(len(images), -1), to_array(proposals["chance"]))


def _where_known(proposed: Detections, faults: Faults) -> Detections:
    known = faults.known_images
    return proposed if known is None else proposed[np.isin(proposed.images, known)]


def _inside_found(met: np.ndarray, faults: Faults) -> Row:
    inside = np.flatnonzero(is_inside(faults.missing, faults.annotations.sizes))
    return {"inside": len(inside), "inside_found": int(np.isin(inside, met).sum())}


def _ranking_row(kind: str, method: str, is_right: np.ndarray, count: int) -> Row:
    scores = {"ap": average_precision(is_right, count), "top_100_right": int(is_right[:TOP].sum())}
    return {"kind": kind, "method": method, "faults": count} | scores
