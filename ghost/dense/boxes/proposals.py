"""From all images' evidence to proposals of missing, loose and background boxes."""

import numpy as np
import pyarrow as pa

from ghost.dataset.detections import SAME_OBJECT, iou, rectangles_of, span_of
from ghost.dense.base import Observations, Outcome
from ghost.dense.boxes.annotations import BoxAnnotations
from ghost.dense.boxes.chances import Curve, fit_curve, rate_beyond_errors
from ghost.dense.boxes.decoys import STILL_TIGHT
from ghost.dense.boxes.evidence import GIVEN, LOOSENED, MISPLACED, Columns
from ghost.dense.boxes.remarks import (
    NOT_LOOKED_FOR,
    class_doubts,
    neglected_classes,
    poor_recall,
    too_small,
    too_weak,
)
from ghost.files.arrow import from_matrix, to_array

LEAST_MISSING_RATE, LEAST_LOOSE_RATE = 0.06, 0.01  # a fitted rate tends to come out too low
# An object that the head cannot see is just like background, so that rate is assumed, not fitted.
BACKGROUND_RATE = 0.01
FORGOTTEN_CLASS = 0.25  # how often an image lacks all boxes of a class, against any one box
LEAST_CHANCE = 0.01
FEWEST_EXAMPLES = 20
LEAST_FOUND_SHARE = 0.15
NEGLECTED_CHANCE = 0.3  # such objects taught the head to pass them over, so it cannot say more


def box_outcome(annotations: BoxAnnotations, observations: Observations) -> Outcome:
    """Weigh the held-out evidence of a whole set."""
    candidates, probes = (_columns(observations[name]) for name in ("candidates", "probes"))
    given = _rows(probes, probes["kind"] == GIVEN)
    found = _rows(candidates, candidates["match"] >= 0)
    found_boxes = _box_rows(annotations, found["image"], found["match"])
    judged_boxes = _box_rows(annotations, given["image"], given["box"])
    remarks = too_small(annotations, judged_boxes)
    if len(judged_boxes) < FEWEST_EXAMPLES:
        why = f"that takes {FEWEST_EXAMPLES} boxes that are large enough"
        return Outcome(pa.table({}), [], [NOT_LOOKED_FOR.format(why), *remarks])

    is_missed = candidates["match"] < 0
    teaches = annotations.is_annotated[candidates["image"]]
    # Enough weak candidates would meet any box, so only as many count as there are boxes, twice.
    least = np.sort(np.append(candidates["strength"][teaches], -np.inf))[-2 * len(judged_boxes) :][
        0
    ]
    found_share = float(np.isin(judged_boxes, found_boxes[found["strength"] >= least]).mean())
    figures = {"found_share": found_share, "boxes_judged": len(judged_boxes)}
    if found_share < LEAST_FOUND_SHARE:
        return Outcome(pa.table({}), [], [too_weak(found_share), *remarks], figures)

    missing = _missing_chances(annotations, candidates, found_share)
    is_named = annotations.boxes.labels[found_boxes] == found["label"]
    figures["class_accuracy"] = float(is_named.mean())
    is_neglected, class_remarks = neglected_classes(annotations, candidates, found, found_boxes)
    missing = np.where(is_neglected, np.maximum(missing, NEGLECTED_CHANCE), missing) * is_missed
    checked, loose, background = ["missing_box"], *np.zeros((2, len(judged_boxes)))
    if likeness := _resemblance(probes, LOOSENED, "evidence"):
        checked.append("loose_box")
        loose = likeness.chances(max(likeness.rate, LEAST_LOOSE_RATE))
    if likeness := _resemblance(probes, MISPLACED, "contents"):
        checked.append("background_box")
        background = likeness.chances(BACKGROUND_RATE)
    # Only a box for which a good and different one is known is called loose.
    loose = loose * (2 * given["better_fit"]).clip(max=1)
    loose = loose * (iou(given["corners"], given["better"]) < STILL_TIGHT)
    loose = loose * ~_lands_on_another(annotations, given, loose >= LEAST_CHANCE)
    loose, background = loose * (loose >= background), background * (background > loose)
    missing = _without_repeats(candidates, missing, given, loose)

    classes, box_ids = np.array(annotations.classes), np.array(annotations.box_ids)
    about = {
        "annotation": box_ids[judged_boxes],
        "label": classes[annotations.boxes.labels[judged_boxes]],
    }
    doubts = class_doubts(annotations.classes, found["label"], is_named)
    named = {"suggested": classes[candidates["label"]], "remark": doubts[candidates["label"]]}
    tables = [
        _table(annotations, "missing_box", candidates, missing, **named),
        _table(annotations, "loose_box", given | {"corners": given["better"]}, loose, **about),
        _table(annotations, "background_box", given, background, **about),
    ]
    proposals = pa.concat_tables(tables, promote_options="default")
    return Outcome(
        proposals, checked, [*class_remarks, *poor_recall(found_share), *remarks], figures
    )


def _missing_chances(
    annotations: BoxAnnotations, candidates: Columns, found_share: float
) -> np.ndarray:
    """One box was forgotten, or else all of an image or of a class in it, and its company."""
    images, is_boxed = candidates["image"], candidates["match"] >= 0
    teaches = annotations.is_annotated[images]

    def odds(evidence: np.ndarray) -> np.ndarray:
        curve = fit_curve(evidence, is_boxed, teaches)
        taught = Curve(curve.logits[teaches], curve.rate)
        needed = rate_beyond_errors(taught, is_boxed[teaches], found_share)
        chances = curve.chances(max(curve.rate, needed, LEAST_MISSING_RATE))
        return chances / (1 - chances)

    boxes, classes = annotations.boxes, len(annotations.classes)
    has_class = np.isin(
        images * classes + candidates["label"], boxes.images * classes + boxes.labels
    )
    weight = np.select([has_class, np.isin(images, boxes.images)], [0, FORGOTTEN_CLASS], 1)
    with_company = odds(np.hstack([candidates["evidence"], candidates["company"]]))
    either = np.maximum(with_company, weight * odds(candidates["evidence"]))
    return either / (1 + either)


def _resemblance(probes: Columns, decoy: int, signs: str) -> Curve | None:
    """Return how much each given box is like such decoys, or None if too few could be made."""
    rows = np.isin(probes["kind"], (GIVEN, decoy))
    is_decoy = probes["kind"][rows] == decoy
    if is_decoy.sum() < FEWEST_EXAMPLES:
        return None
    curve = fit_curve(probes[signs][rows], is_decoy)
    return Curve(curve.logits[~is_decoy], curve.rate)


def _lands_on_another(annotations: BoxAnnotations, given: Columns, asked: np.ndarray) -> np.ndarray:
    """Say which better boxes are around an object that has a box of its own."""
    lands = np.zeros(len(asked), bool)
    for row in np.flatnonzero(asked):
        overlaps = iou(annotations.boxes.on(given["image"][row]).corners, given["better"][row])
        lands[row] = overlaps.argmax() != given["box"][row] and overlaps.max() >= SAME_OBJECT
    return lands


def _without_repeats(
    candidates: Columns, missing: np.ndarray, given: Columns, loose: np.ndarray
) -> np.ndarray:
    """An object whose box is to be moved onto it needs no second one."""
    missing = missing.copy()
    for row in np.flatnonzero(loose >= LEAST_CHANCE):
        span = span_of(candidates["image"], given["image"][row])
        is_same = iou(candidates["corners"][span], given["better"][row]) >= SAME_OBJECT
        missing[span] *= ~is_same | (missing[span] > 8 * loose[row])
        loose[row] *= not (missing[span] * is_same).any()
    return missing


def _table(
    annotations: BoxAnnotations, kind: str, rows: Columns, chances: np.ndarray, **more: np.ndarray
) -> pa.Table:
    kept = np.flatnonzero(chances >= LEAST_CHANCE)
    images = rows["image"][kept]
    boxes = rectangles_of(rows["corners"][kept] * np.tile(annotations.sizes[images], 2))
    return pa.table(
        {
            "image": pa.array(annotations.image_ids, pa.string()).take(images),
            "kind": pa.repeat(kind, len(kept)),
            "chance": chances[kept],
            "box": from_matrix(boxes.astype(float).round(1)),
            **{name: pa.array(column[kept], pa.string()) for name, column in more.items()},
        }
    )


def _columns(table: pa.Table) -> Columns:
    table = table.sort_by("image")
    return {name: to_array(table[name]) for name in table.column_names}


def _rows(columns: Columns, rows: np.ndarray) -> Columns:
    return {name: column[rows] for name, column in columns.items()}


def _box_rows(annotations: BoxAnnotations, images: np.ndarray, places: np.ndarray) -> np.ndarray:
    """From a box's place in its image to its row in the set."""
    return np.searchsorted(annotations.boxes.images, images) + places
