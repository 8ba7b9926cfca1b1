"""An object that has a box and an outline is reported once."""

import numpy as np
import pyarrow as pa
from painted_scenes import SHAPE, ListedMasks, chances_of

from ghost.dataset.regions import decode_region
from ghost.dense.masks.outlines import object_chances, reported_once
from ghost.results.proposals import SCHEMA

DISC = np.hypot(*(np.indices(SHAPE) - 29.5)) < 16
AROUND_DISC, GIVEN = [14, 14, 32, 32], [80, 50, 30, 30]


def merged(*proposals):
    masks = ListedMasks([np.zeros(SHAPE, np.int16)], ["background", "cat", "dog"])
    objects = object_chances(0, chances_of(DISC.astype(int), classes=3))
    table = pa.Table.from_pylist([{"image": "a"} | proposal for proposal in proposals], SCHEMA)
    return reported_once(table, objects, masks, ["a"], {"a": {"a#0": GIVEN}}).to_pylist()


def region(box, label="background", suggested="cat"):
    classes = {"label": label, "suggested": suggested}
    return {"kind": "wrong_region", "box": box, "chance": 0.9} | classes


def test_a_missing_box_takes_the_place_of_its_region_and_has_its_outline():
    missing = {"kind": "missing_box", "box": AROUND_DISC, "chance": 0.1}
    (found,) = merged(region([15, 14, 30, 33]), missing)
    outline = decode_region(found["region"], SHAPE[::-1])
    assert (found["kind"], found["chance"]) == ("missing_box", 0.9)
    assert (outline & DISC).sum() / (outline | DISC).sum() > 0.85


def test_a_region_that_only_the_head_for_masks_sees_stays():
    missing = {"kind": "missing_box", "box": [90, 2, 20, 20], "chance": 0.8}
    assert [p["kind"] for p in merged(region(AROUND_DISC), missing)] == [
        "wrong_region",
        "missing_box",
    ]


def test_what_is_said_of_a_given_box_is_not_said_of_its_outline_too():
    empty = {"kind": "background_box", "annotation": "a#0", "box": GIVEN, "chance": 0.8}
    removal = region(GIVEN, "cat", "background")
    assert [p["kind"] for p in merged(removal, empty)] == ["background_box"]
    assert len(merged(removal, empty | {"chance": 0.05})) == 2
    assert merged(region(GIVEN, "cat", "dog")) == []
