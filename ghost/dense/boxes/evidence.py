"""An image's boxes beside what a held-out network sees there, as rows of evidence.

Two tables come of it. A candidate is an object that the network or the user's detector found; it
is described as if its own box were not there. A probe is a given box, or a decoy made from one.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
from scipy.special import expit, logit

from ghost.dataset.detections import (
    SAME_OBJECT,
    Detections,
    areas,
    intersections,
    iou,
    matched,
    non_maximum_suppression,
)
from ghost.dense.base import Observations
from ghost.dense.boxes.annotations import is_judged
from ghost.dense.boxes.decoys import loosened, misplaced
from ghost.files.arrow import from_matrix

if TYPE_CHECKING:
    from ghost.dense.boxes.view import View

GIVEN, LOOSENED, MISPLACED = range(3)  # what a probe is
FEWEST_PEAKS, PEAKS_A_BOX = 50, 3
NO_PEAK = -3.0
LEAST_DETECTION, TRUSTED_DETECTION = 0.05, 0.3  # confidences of the user's detector
MOSTLY = 0.5  # of a candidate's area, in an ignored region
# Whether a box is on background depends on what it holds, and not on its shape or company.
CONTENT_SIGNS = (
    *("fit", "refined fit", "on object", "strength", "size", "typicality", "inside"),
    *("detected", "has predictions"),
)

Columns = dict[str, np.ndarray]


class Found(NamedTuple):
    """Candidates, strongest first."""

    corners: np.ndarray
    peak: np.ndarray  # the first stage's logit
    first_fit: np.ndarray
    fit: np.ndarray
    detected: np.ndarray  # the user's detector's logit above its least; 0 where it found nothing
    labels: np.ndarray  # that detector's class, or -1


def gather_evidence(
    view: "View", image: int, given: Detections, ignored: Detections, predicted: Detections
) -> Observations:
    """Return the `candidates` and `probes` of one image. Their signs are in matrices."""
    found = _found(view, max(FEWEST_PEAKS, PEAKS_A_BOX * len(given)), predicted)
    looks = view.contents(given.corners).looks
    tables = {
        "candidates": _candidates(view, found, given, looks, ignored, len(predicted) > 0),
        "probes": _probes(view, found, given, looks, len(predicted) > 0),
    }
    return {name: _table(image, columns) for name, columns in tables.items()}


def _found(view: "View", most: int, predicted: Detections) -> Found:
    """Where both found an object, a detector that is sure of it draws the better box."""
    seeds, peaks = view.peaks(most)
    own = view.refined(seeds)
    predicted = predicted[predicted.scores >= LEAST_DETECTION][:most]
    theirs = view.refined(predicted.corners, times=0)
    shares_peak = iou(theirs.corners[:, None], own.corners) >= SAME_OBJECT
    their_peaks = np.where(shares_peak, peaks, NO_PEAK).max(axis=1, initial=NO_PEAK)
    their_ranks = np.where(predicted.scores >= TRUSTED_DETECTION, 100, -100) + predicted.scores
    corners = np.concatenate([own.corners, predicted.corners])
    kept = non_maximum_suppression(corners, np.append(peaks + own.fit, their_ranks), SAME_OBJECT)
    overlaps = iou(corners[kept, None], predicted.corners) >= SAME_OBJECT
    scores = (overlaps * predicted.scores).max(axis=1, initial=LEAST_DETECTION).clip(max=0.99)
    return Found(
        corners[kept],
        np.append(peaks, their_peaks)[kept],
        np.append(own.first_fit, theirs.fit)[kept],
        np.append(own.fit, theirs.fit)[kept],
        logit(scores) - logit(LEAST_DETECTION),
        np.append(np.full(len(peaks), -1), np.where(their_ranks > 0, predicted.labels, -1))[kept],
    )


def _candidates(
    view: "View",
    found: Found,
    given: Detections,
    given_looks: np.ndarray,
    ignored: Detections,
    has_predictions: bool,
) -> Columns:
    corners, area = found.corners, areas(found.corners)[:, None]
    matches, contents = matched(corners, given.corners), view.contents(corners)
    is_other = matches[:, None] != np.arange(len(given))
    shared = intersections(corners[:, None], given.corners) * is_other
    overlaps = iou(corners[:, None], given.corners) * is_other
    likeness = (contents.looks @ given_looks.T).clip(0) * is_other
    size_ratio = np.minimum(area / areas(given.corners), areas(given.corners) / area)
    evidence = [
        found.peak,
        found.first_fit,
        found.fit,
        contents.typicality,
        contents.inside,
        np.log(area[:, 0] * view.patches),
        _most(np.tril(iou(corners[:, None], corners), -1)),  # with a stronger candidate
        _most(overlaps),
        _most(overlaps) ** 2,
        _most(shared / area),  # it is a part of a boxed object
        _most(shared / areas(given.corners)),  # it is a group of them
        (shared / area).sum(axis=1).clip(max=1),
        found.detected,
        np.full(len(corners), has_predictions),
    ]
    # Whether the annotator boxed its like in this very image.
    company = [_most(likeness), _most(likeness * size_ratio**0.5), ~is_other.any(axis=1)]
    is_ignored = intersections(corners[:, None], ignored.corners).sum(axis=1) > MOSTLY * area[:, 0]
    could_be_missing = (_most(overlaps) < SAME_OBJECT) & ~is_ignored
    is_kept = (matches >= 0) | (could_be_missing & is_judged(corners, view.patches))
    columns = {
        "corners": corners,
        "match": matches,
        "label": np.where(found.labels >= 0, found.labels, contents.labels),
        "strength": found.peak + found.fit + found.detected,
        "typicality": contents.typicality,
        "covered": _most(shared / area),
        "evidence": np.stack(evidence, axis=1),
        "company": np.stack(company, axis=1),
    }
    return {name: column[is_kept] for name, column in columns.items()}


def _probes(
    view: "View", found: Found, given: Detections, given_looks: np.ndarray, has_predictions: bool
) -> Columns:
    random = np.random.default_rng(list(given.corners.astype("<f4").view("<u4").sum(axis=0)))
    made = [
        (GIVEN, given.corners, np.arange(len(given))),
        (LOOSENED, *loosened(given.corners, random)),
        (MISPLACED, *misplaced(given.corners, random)),
    ]
    kinds = np.concatenate([np.full(len(rows), kind) for kind, _, rows in made])
    corners, owners = (np.concatenate([each[part] for each in made]) for part in (1, 2))
    is_kept = is_judged(corners, view.patches)
    kinds, corners, owners = kinds[is_kept], corners[is_kept], owners[is_kept]
    refined, contents = view.refined(corners), view.contents(corners)
    is_other = owners[:, None] != np.arange(len(given))

    # A candidate that fits another box better is that box's object, and says nothing of this one.
    overlaps = iou(corners[:, None], found.corners)
    with_given = iou(given.corners[:, None], found.corners)
    ranked = np.sort(np.pad(with_given, ((2, 0), (0, 0))), axis=0)
    rival = np.where(with_given[owners] == ranked[-1], ranked[-2], ranked[-1])
    strengths = found.peak + found.fit + found.detected
    merits = np.where((overlaps > rival) & (overlaps > 0.1), overlaps + 0.3 * expit(strengths), 0)
    nearest = np.pad(merits, ((0, 0), (1, 0))).argmax(axis=1)  # 0 stands for none

    def of_nearest(values: np.ndarray, otherwise: float) -> np.ndarray:
        return np.insert(values, 0, otherwise, axis=0)[nearest]

    object_box, detected = of_nearest(found.corners, 0), of_nearest(found.detected, 0)
    strength = of_nearest(found.peak + found.fit, 2 * NO_PEAK)
    on_object, kept_share = iou(corners, object_box), iou(corners, refined.corners)
    agreement = iou(object_box, refined.corners)
    is_detected = detected >= logit(TRUSTED_DETECTION) - logit(LEAST_DETECTION)
    better = np.where(
        (agreement > 0.6)[:, None], (object_box + refined.corners) / 2, refined.corners
    )
    better = np.where(is_detected[:, None], object_box, better)

    log_sides, given_log_sides = (
        np.log((each[:, 2:] - each[:, :2]).clip(1e-6)) for each in (corners, given.corners)
    )
    is_peer = is_other & (given.labels[owners, None] == given.labels)
    shape_gaps = np.abs(log_sides[:, None] - given_log_sides).sum(axis=2)
    signs = {
        "fit": refined.first_fit,
        "refined fit": refined.fit,
        "kept": kept_share,
        "kept squared": kept_share**2,
        "kept by fit": kept_share * refined.fit,
        "on object": on_object,
        "on object squared": on_object**2,
        "strength": strength,
        "on object by strength": on_object * strength,
        "agreement": agreement,
        "slid to another": _most(iou(refined.corners[:, None], given.corners) * is_other),
        "size": np.log(areas(corners) * view.patches),
        "typicality": contents.typicality,
        "inside": contents.inside,
        "like another": _most((contents.looks @ given_looks.T) * is_other),
        "shaped like a peer": _most(np.exp(-3 * shape_gaps) * is_peer),
        "has a peer": is_peer.any(axis=1),
        "detected": detected,
        "on detected": detected * on_object,
        "has predictions": np.full(len(corners), has_predictions),
    }
    contents_signs = [signs[name] for name in CONTENT_SIGNS]
    return {
        "kind": kinds,
        "box": owners,
        "corners": corners,
        "better": better,
        "better_fit": np.where(is_detected, 1, expit(refined.fit)),
        "evidence": np.stack(list(signs.values()), axis=1),
        "contents": np.stack(contents_signs, axis=1),
    }


def _most(values: np.ndarray) -> np.ndarray:
    return values.max(axis=1, initial=0)


def _table(image: int, columns: Columns) -> pa.Table:
    arrays = {
        name: from_matrix(column.astype(np.float32)) if column.ndim == 2 else column
        for name, column in columns.items()
    }
    return pa.table({"image": np.full(len(columns["corners"]), image), **arrays})
