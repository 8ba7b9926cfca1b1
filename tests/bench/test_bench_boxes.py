"""The benchmark of boxes plants what it says, and scores a list rightly."""

from dataclasses import replace

import numpy as np
import pytest

from ghost.bench import spot_checks
from ghost.bench.box_faults import average_precision, planted, truth_met, without_added_people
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


def test_the_people_whom_penn_fudans_authors_added_are_the_missing_ones(tmp_path):
    (tmp_path / "added-object-list.txt").write_text("# image, object\n3.png\t2\n")
    ids = [f"/people/{row // 2}.png#{row % 2}" for row in range(100)]
    faults = without_added_people(replace(CLEAN, box_ids=ids), tmp_path)
    assert faults.missing.images.tolist() == [3]
    assert faults.missing.corners.tolist() == [CORNERS[1].tolist()]
    assert set(ids) - set(faults.annotations.box_ids) == {"/people/3.png#1"}


def test_a_spot_check_counts_the_real_proposals_though_the_chances_are_too_low(monkeypatch):
    monkeypatch.setattr(spot_checks, "DRAWS", 20)
    chances = np.linspace(0.3, 0.01, 600)
    is_real = np.random.default_rng(0).random(600) < 3 * chances
    scores = spot_checks.proposal_scores(chances, is_real)
    assert scores["spot_coverage"] >= 0.85
    assert scores["spot_width"] < len(chances) / 3
