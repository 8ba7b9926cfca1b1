"""The stored masks, and what the commands that write a copy make of them."""

import numpy as np
import pytest
from audits import request_for
from tiny_masks import SPLITS, coco_outlines, mask_set, truth
from tiny_sources import encoded, write_files

from ghost import GhostError, steps
from ghost.results.audited_source import source_of, unchanged_dataset
from ghost.results.copies import ImageGroups
from ghost.results.masks import Masks
from ghost.results.records import recorded_key
from ghost.results.store import Store


def decoded(tmp_path, files, **settings):
    request = request_for(write_files(tmp_path / "in", files), **settings)
    steps.DECODE.update(tmp_path / "out", request)
    return Store.open(tmp_path / "out")


def test_the_store_has_each_readable_images_mask_and_its_counts(tmp_path):
    files = mask_set("named colour")[0] | {"train/c.png": b"damaged"}
    del files["trainannot/e.png"]
    store = decoded(tmp_path, files)
    masks, stems = Masks.of(store), [name[-5] for name in store.index["id"].to_pylist()]
    assert store.has_masks and store.classes == masks.classes == ["background", "cat", "dog"]
    assert stems == [*"aeghbdf"] and masks.problems == [None, "no_mask", *[None] * 5]
    assert masks[1] is None and not masks.usable[1] and not masks.counts[1].any()
    for row in np.flatnonzero(masks.usable):
        expected = truth(stems[row], has_void=True)
        assert masks[row].dtype == np.int16 and (masks[row] == expected).all()
        assert [masks.void_counts[row], *masks.counts[row]] == [*np.bincount(expected.ravel() + 1)]


def test_outlines_are_stored_by_the_rows_of_the_whole_images(tmp_path):
    store = decoded(tmp_path, coco_outlines())
    masks, ids = Masks.of(store), store.images_store.index["id"].to_pylist()
    assert store.has_boxes and masks.are_outlines and len(masks) == len(SPLITS)
    assert all((masks[row] == truth(name[-5])).all() for row, name in enumerate(ids))
    assert Masks.of(decoded(tmp_path, {}, task="boxes")) is None


@pytest.mark.parametrize("changed", ["trainannot/a.png", "_classes.csv", "polygon"])
def test_a_changed_mask_makes_the_audit_stale(tmp_path, changed):
    files = coco_outlines() if changed == "polygon" else mask_set("named index")[0]
    store, key = decoded(tmp_path, files), recorded_key(tmp_path / "out", "decode")
    decoded(tmp_path, files)  # the same bytes again
    assert recorded_key(store.folder, "decode") == key
    if changed == "polygon":  # its box stays
        name, corner = "val/_annotations.coco.json", b'"segmentation": [['
        change = {name: files[name].replace(corner, corner + b"9, 9, ", 1)}
    elif changed == "_classes.csv":
        change = {changed: b"Pixel Value, Class\n0, background\n2, cat\n1, dog\n"}
    else:
        change = {changed: encoded(truth("b").astype(np.uint8))}
    write_files(tmp_path / "in", change)
    with pytest.raises(GhostError, match="has changed since the audit"):
        unchanged_dataset(source_of(store), store)
    decoded(tmp_path, {})
    assert recorded_key(store.folder, "decode") != key


def test_no_copy_goes_whose_mask_shows_what_the_staying_one_lacks(tmp_path):
    files = mask_set()[0] | {"trainannot/a.png": encoded(np.zeros((48, 64), np.uint8))}
    del files["trainannot/c.png"]
    store = decoded(tmp_path, files)  # in the order a, c, e, g, h, b, d, f
    copies = np.array([0, 1, 1, 2, -1, 0, 2, -1])
    groups = ImageGroups(store, copies, copies, {}, {})
    assert groups.spares("all") == [0, 1, 6]
    assert (groups.spares("leaks"), groups.kept_for_masks("leaks")) == ([6], [5])
