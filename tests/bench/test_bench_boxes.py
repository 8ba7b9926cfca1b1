"""The benchmark of boxes plants what it says, and scores a list rightly."""

import numpy as np
import pytest

from ghost.bench.box_faults import average_precision, planted, truth_met
from ghost.dataset.detections import Detections, iou
from ghost.dense.boxes.annotations import BoxAnnotations

CORNERS = np.tile([[0.1, 0.1, 0.3, 0.3], [0.5, 0.5, 0.8, 0.8]], (50, 1))
BOXES = Detections(np.arange(50).repeat(2), CORNERS, np.zeros(100, int), np.ones(100))
CLEAN = BoxAnnotations(
    [f"{row}.png" for row in range(50)],
    np.full((50, 2), 100),
    ["ant"],
    BOXES,
    [str(row) for row in range(100)],
    Detections.none(),
    np.ones(50, bool),
)


def test_only_the_named_boxes_are_removed_moved_and_added():
    faults = planted(CLEAN, 0)
    assert (len(faults.missing), len(faults.loose), len(faults.background)) == (8, 5, 1)
    given = faults.annotations
    assert len(given.boxes) == 93
    for name, corners in zip(given.box_ids, given.boxes.corners, strict=True):
        overlap = iou(corners, CORNERS[:2]).max()
        low, high = (0.4, 0.6) if name in faults.loose else (0.99, 1.01)
        assert overlap < 0.2 if name in faults.background else low < overlap < high


def test_an_object_is_found_once_and_one_never_proposed_lowers_the_score():
    met = truth_met(BOXES[np.array([0, 0, 5, 3])], BOXES[:4])
    assert met.tolist() == [0, -1, -1, 3]
    assert average_precision(met >= 0, 4) == pytest.approx((1 + 2 / 4) / 4)


def test_objectlab_gets_its_input_in_a_form_that_finds_a_plain_fault():
    pytest.importorskip("cleanlab")
    from ghost.bench.objectlab import ObjectLab

    faults = planted(CLEAN, 0)
    peer = ObjectLab(
        faults.annotations,
        Detections(BOXES.images, CORNERS, BOXES.labels, np.linspace(0.5, 0.9, 100)),
    )
    _, scores = list(peer.overlooked())[-1]
    assert (truth_met(peer.predicted[np.isfinite(scores)], faults.missing) >= 0).sum() == 8
    _, scores = list(peer.badly_located())[-1]
    assert set(faults.loose) <= {faults.annotations.box_ids[row] for row in scores.argsort()[:6]}
