"""The head for boxes, trained on made-up tokens in which each object is a patch of its class."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc
import pytest
import torch

from ghost.dataset.detections import Detections, corners_of, iou
from ghost.dense.base import TokenGrid
from ghost.dense.boxes import evidence, targets, training
from ghost.dense.boxes.annotations import BoxAnnotations
from ghost.dense.boxes.head import BoxHead
from ghost.results.observations import joined

SIDE, CHANNELS, PIXELS = 12, 16, 120
TAUGHT, HELD_OUT = 40, 40
LOOKS = torch.randn(3, CHANNELS, generator=torch.Generator().manual_seed(0))


def scene(row):
    """Two objects, in opposite corners, of 3 to 5 patches a side."""
    random = np.random.default_rng(row)
    noise = torch.tensor(random.normal(0, 0.3, (SIDE, SIDE, CHANNELS)), dtype=torch.float32)
    tokens, boxes = LOOKS[2] + noise, []
    for label in (0, 1):
        left, top = random.integers(0, 2, 2) + 6 * np.array([label, (label + row) % 2])
        right, bottom = np.array([left, top]) + random.integers(3, 6, 2)
        tokens[top:bottom, left:right] += LOOKS[label] - LOOKS[2]
        boxes.append([left, top, right, bottom])
    return TokenGrid(row, (PIXELS, PIXELS), tokens.half()), np.array(boxes) / SIDE


GRIDS, CORNERS = zip(*map(scene, range(TAUGHT + HELD_OUT)), strict=True)
TRUTH = Detections(
    np.arange(len(GRIDS)).repeat(2),
    np.concatenate(CORNERS),
    np.tile([0, 1], len(GRIDS)),
    np.ones(2 * len(GRIDS)),
)


def annotated(boxes, **changes):
    boxes, images = boxes.by_image(), len(GRIDS)
    found = BoxAnnotations(
        [f"{row}.png" for row in range(images)],
        np.full((images, 2), PIXELS),
        ["ant", "bee"],
        boxes,
        [f"box {row}" for row in range(len(boxes))],
        Detections.none(),
        np.ones(images, bool),
    )
    return replace(found, **changes)


def trained(steps, grids=GRIDS[:TAUGHT], annotations=None):
    head = BoxHead(annotations or annotated(TRUTH))
    torch.manual_seed(0)
    network = head.network(CHANNELS)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "STEPS_BY_IMAGES", [(0, steps)])
        patch.setattr(targets, "PATCHES_A_BATCH", 2 * SIDE**2)
        head.fit(network, grids, 0)
    return network


@pytest.fixture(autouse=True)
def few_peaks(monkeypatch):
    monkeypatch.setattr(evidence, "FEWEST_PEAKS", 6)


@pytest.fixture(scope="module")
def network():
    return trained(120)


def outcome(network, boxes, predictions=None, **changes):
    """Of the held-out images alone."""
    boxes = boxes[boxes.images >= TAUGHT]
    head = BoxHead(annotated(boxes, **changes), predictions or Detections.none())
    with torch.no_grad():
        observed = joined({"boxes": head.examine(network, grid)} for grid in GRIDS[TAUGHT:])
    return head.conclude(observed["boxes"], None)


def listed(found):
    return found.proposals.filter(pc.field("chance") >= 0.2).sort_by("image").to_pylist()


def overlap(proposal, row):
    return iou(corners_of(np.array([proposal["box"]]))[0] / PIXELS, TRUTH.corners[row])


def test_a_clean_set_gets_no_proposal(network):
    found = outcome(network, TRUTH)
    assert found.checked == ["missing_box", "loose_box", "background_box"]
    assert (listed(found), found.remarks) == ([], [])
    assert found.figures["found_share"] > 0.95


def test_each_fault_is_proposed_once_with_its_mending(network):
    corners = TRUTH.corners.copy()
    corners[121] -= np.tile(corners[121, 2:] - corners[121, :2], 2) * [0.4, 0, 0.4, 0]
    stray = Detections(
        np.array([70]), np.array([[0.6, 0.05, 0.9, 0.35]]), np.array([0]), np.ones(1)
    )
    kept = np.delete(np.arange(len(TRUTH)), [90, 100, 101])  # image 50 is left with no box
    found = listed(
        outcome(network, Detections.joined([replace(TRUTH, corners=corners)[kept], stray]))
    )
    found.sort(key=lambda row: (row["image"], row["suggested"] or ""))
    assert [(row["image"], row["kind"], row["suggested"] or row["label"]) for row in found] == [
        ("45.png", "missing_box", "ant"),
        ("50.png", "missing_box", "ant"),
        ("50.png", "missing_box", "bee"),
        ("60.png", "loose_box", "bee"),
        ("70.png", "background_box", "ant"),
    ]
    assert min(map(overlap, found, [90, 100, 101, 121])) > 0.7


def test_a_box_is_not_moved_onto_an_object_that_has_its_own(network):
    second = TRUTH[np.array([121])]
    second.corners[0] -= np.tile(second.corners[0, 2:] - second.corners[0, :2], 2) * [
        0.4,
        0,
        0.4,
        0,
    ]
    found = outcome(network, Detections.joined([TRUTH, second]))
    assert "loose_box" not in found.proposals["kind"].to_pylist()


def test_a_class_that_the_head_often_gets_wrong_comes_with_a_warning(network):
    labels = np.where(TRUTH.images >= 70, 1, TRUTH.labels)
    boxes = replace(TRUTH, labels=labels)[np.delete(np.arange(len(TRUTH)), [90, 111])]
    assert [row["remark"] for row in listed(outcome(network, boxes))] == [
        "Check its class: of 39 boxed objects that the head took for 'ant', it was right about 29.",
        None,
    ]


def test_nothing_is_missing_in_a_crowd(network):
    kept = np.delete(np.arange(len(TRUTH)), [90, 100, 110])
    found = outcome(network, TRUTH[kept], ignored=TRUTH[np.array([100])])
    assert [row["image"] for row in listed(found)] == ["45.png", "55.png"]


def test_a_class_that_few_images_have_boxed_is_named(network):
    found = outcome(network, TRUTH[(TRUTH.labels == 0) | (TRUTH.images < TAUGHT + 6)])
    assert [remark.split(", and")[0] for remark in found.remarks] == ["'bee' is boxed in 6 images"]
    assert {row["suggested"] for row in listed(found)} == {"bee"}


def test_a_box_too_small_to_judge_is_counted_and_left_alone(network):
    speck = Detections(
        np.array([70]), np.array([[0.7, 0.1, 0.73, 0.13]]), np.array([0]), np.ones(1)
    )
    found = outcome(network, Detections.joined([TRUTH, speck]))
    assert found.remarks[0].startswith("1 of 81 boxes is too small to judge")
    assert listed(found) == []


def test_a_head_that_learnt_nothing_checks_nothing_unless_a_detector_helps():
    blind = trained(1, annotations=annotated(TRUTH[TRUTH.images >= TAUGHT]))
    boxes = TRUTH[np.delete(np.arange(len(TRUTH)), [90, 100, 110])]
    alone = outcome(blind, boxes)
    assert (alone.checked, len(alone.proposals)) == ([], 0)
    assert "found only" in alone.remarks[0]
    helped = listed(outcome(blind, boxes, replace(TRUTH, scores=np.full(len(TRUTH), 0.9))))
    assert [(row["image"], row["suggested"]) for row in helped] == [
        (f"{image}.png", "ant") for image in (45, 50, 55)
    ]
    assert overlap(helped[0], 90) > 0.99


def test_a_head_that_finds_half_of_the_boxes_says_so(network):
    elsewhere = TRUTH.corners[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [1, 0, 1, 0]
    found = outcome(network, Detections.joined([TRUTH, replace(TRUTH, corners=elsewhere)]))
    assert "finds only 50% of the boxed objects" in " ".join(found.remarks)


def test_large_grids_are_learnt_in_windows_and_the_seed_decides_all(monkeypatch):
    monkeypatch.setattr(targets, "MOST_PATCHES_UNCUT", 100)
    monkeypatch.setattr(targets, "WINDOW", 8)
    one_class = replace(TRUTH, labels=0 * TRUTH.labels)[TRUTH.images > 5]
    annotations = annotated(one_class, classes=["ant"], ignored=TRUTH[TRUTH.images < 3])
    first, second = (trained(4, annotations=annotations).state_dict() for _ in range(2))
    assert all(first[name].isfinite().all() and first[name].equal(second[name]) for name in first)


@pytest.mark.parametrize(
    ("side", "pixels", "patches"),
    [
        (0.3, 640, 500),
        (0.1, 640, 625),
        (0.06, 640, 900),
        (0.03, 640, 2500),
        (0.005, 4000, 4096),
        (0.01, 140, 400),
    ],
)
def test_smaller_objects_get_more_patches_as_far_as_the_pixels_go(side, pixels, patches):
    boxes = replace(TRUTH, corners=np.tile([0, 0, side, side], (len(TRUTH), 1)))
    assert annotated(boxes, sizes=np.full((len(GRIDS), 2), pixels)).patches() == patches
