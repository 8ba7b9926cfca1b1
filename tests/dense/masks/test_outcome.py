"""From made-up chances to proposals on masks. Nothing is trained."""

import numpy as np
import pytest
from painted_scenes import (
    CAR,
    ROAD,
    SHAPE,
    SIGN,
    SKY,
    ListedMasks,
    first_car,
    observed,
    outcome,
    scene,
)

from ghost.dataset.regions import decode_region
from ghost.dense.masks.outcome import FACTS, JUDGED, outcome_of
from ghost.results.mask_verdicts import UNLEARNT

TRUTH = [scene(row) for row in range(30)]


@pytest.fixture(scope="module")
def listed():
    """Gives the proposals that are worth a look, once some rows have other masks."""
    clean = [observed(row, mask, mask) for row, mask in enumerate(TRUTH)]

    def with_masks(changed, least=0.2):
        masks = [changed.get(row, mask) for row, mask in enumerate(TRUTH)]
        seen = [observed(r, masks[r], TRUTH[r]) if r in changed else c for r, c in enumerate(clean)]
        return [p for p in outcome(masks, seen).proposals.to_pylist() if p["chance"] >= least]

    return with_masks


def pixels_of(proposal):
    return decode_region(proposal["region"], SHAPE[::-1])


def test_a_clean_set_stays_quiet(listed):
    assert listed({}) == []


def test_a_region_of_the_wrong_class_is_proposed_whole(listed):
    car = first_car(TRUTH[3])
    (found,) = listed({3: np.where(car, SIGN, TRUTH[3])})
    assert (found["image"], found["kind"]) == ("3", "wrong_region")
    assert (found["label"], found["suggested"]) == ("sign", "car")
    assert np.array_equal(pixels_of(found), car)
    assert 0.8 < found["chance"] < 1


def test_an_object_that_is_left_out_is_proposed_without_what_surrounds_it(listed):
    car = first_car(TRUTH[3])
    (found,) = listed({3: np.where(car, ROAD, TRUTH[3])})
    assert (found["label"], found["suggested"]) == ("road", "car")
    assert (pixels_of(found) & car).sum() / (pixels_of(found) | car).sum() > 0.75


def test_where_a_wrong_region_joins_a_right_one_the_right_one_is_not_repainted(listed):
    (found,) = listed({3: np.where(TRUTH[3] == ROAD, SKY, TRUTH[3])})
    assert (found["kind"], found["suggested"]) == ("wrong_region", "road")
    assert (TRUTH[3][pixels_of(found)] == ROAD).mean() > 0.97


def test_void_is_neither_accused_nor_repainted(listed):
    half_void = np.where(first_car(TRUTH[4]), ROAD, TRUTH[4])
    half_void[np.flatnonzero(first_car(TRUTH[4]).any(1))[:4]] = -1
    all_void = np.full(SHAPE, -1, np.int16)
    (found,) = listed({3: np.where(first_car(TRUTH[3]), -1, TRUTH[3]), 4: half_void, 5: all_void})
    assert found["image"] == "4" and (half_void[pixels_of(found)] == ROAD).all()


def test_a_shifted_mask_is_one_fault_and_says_how_to_move_it(listed):
    (found,) = listed({3: np.roll(TRUTH[3], 8, axis=1)})
    assert found["kind"] == "shifted_mask"
    assert found["remark"] == "The mask fits better if it is moved about 8 pixels to the left."


def test_a_mirrored_mask_is_said_to_be_so(listed):
    (found,) = listed({3: np.flipud(TRUTH[3])})
    assert found["kind"] == "shifted_mask" and "mirrored top to bottom" in found["remark"]


@pytest.mark.parametrize("owners", [{3: 8, 8: 3}, {3: 8}], ids=["swapped", "copied"])
def test_the_mask_of_another_image_names_it(listed, owners):
    found = listed({row: TRUTH[owner] for row, owner in owners.items()})
    assert [(p["image"], p["kind"], p["remark"]) for p in found] == [
        (str(row), "other_mask", f"The mask does not fit this image, but it fits {owner}.")
        for row, owner in owners.items()
    ]


def test_a_class_that_the_network_never_sees_is_not_accused():
    blind = [observed(r, mask, np.where(mask == SIGN, SKY, mask)) for r, mask in enumerate(TRUTH)]
    found = outcome(TRUTH, blind)
    assert "sign" not in {proposal.get("label") for proposal in found.proposals.to_pylist()}
    assert found.figures[UNLEARNT] == ["sign"]
    assert any("cannot tell whether regions of sign" in remark for remark in found.remarks)


def test_where_nothing_is_learnt_nothing_passes_as_checked():
    found = outcome(TRUTH, [observed(row, mask, 0 * mask) for row, mask in enumerate(TRUTH)])
    assert not len(found.proposals) and not {*JUDGED} & {*found.checked}
    assert "could not be learnt" in found.remarks[0]


def test_a_network_that_fits_no_mask_well_accuses_none():
    random = np.random.default_rng(0)
    patches = (random.integers(0, 3, (4, 4)) == 0 for _ in TRUTH)
    is_seen = (np.kron(each, np.ones(np.array(SHAPE) // 4, bool)) for each in patches)
    seen = [np.where(where, mask, ROAD) for where, mask in zip(is_seen, TRUTH, strict=True)]
    found = outcome(TRUTH, [observed(row, TRUTH[row], mask) for row, mask in enumerate(seen)])
    assert not len(found.proposals) and not {*JUDGED} & {*found.checked}
    assert "most masks hardly fit" in found.remarks[0]


def test_without_a_network_the_files_faults_and_the_pixels_are_still_told():
    masks = ListedMasks([np.array([[SKY, SKY, ROAD, -1]]), None, np.array([[CAR] * 4])])
    found = outcome_of(masks, [*"abc"], np.array(["train", "train", "val"]), None, "no reason")
    assert found.proposals.to_pylist() == [
        {"image": "b", "kind": "no_mask", "chance": 1.0, "remark": "It has no mask."}
    ]
    assert found.checked == FACTS
    assert found.figures["pixels"]["train"] == {"sky": 2, "road": 1, "car": 0, "sign": 0}
    assert found.figures["void_pixels"] == {"train": 1, "val": 0}
    assert found.remarks[1:] == ["No mask of the training split has car, though others do."]
