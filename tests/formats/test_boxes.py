"""Detection sets: the same boxes from every form, their flaws, and the corrected files."""

import numpy as np
import pytest
from audits import audited, clusters
from PIL import Image
from tiny_boxes import NAMES, SCENES, coco, darknet, picture, roboflow, voc, yolo
from tiny_sources import column, contents, encoded, skipped, write_files

from ghost import apply
from ghost.checks.geometry import find_box_flaws
from ghost.dataset.overlaps import overlap_groups
from ghost.images import pixels as pixel_code
from ghost.presentation.html import write_report
from ghost.results.audited_source import listing_behind
from ghost.results.originals import Originals
from ghost.steps.decode import decode


def read(tmp_path, files):
    return decode(str(write_files(tmp_path / "in", files)), tmp_path / "audit")


def corrected(tmp_path, store):
    first, second, *_ = column(store, "id")
    (tmp_path / "d.csv").write_text(f"id,action,label\n{first},drop,\n{second},relabel,R&D\n")
    apply(tmp_path / "audit", tmp_path / "d.csv", out=tmp_path / "new")
    return tmp_path / "new"


@pytest.mark.parametrize("form", [coco, voc, yolo, darknet, roboflow])
def test_every_form_gives_the_same_boxes_and_only_the_edits_change(tmp_path, form):
    store = read(tmp_path, form())
    rows = [
        (s, n, split, box) for s, (split, boxes) in SCENES.items() for n, box in enumerate(boxes)
    ]
    for row, (stem, number, split, (k, *box)) in zip(store.index.to_pylist(), rows, strict=True):
        assert row["id"] == f"{row['image']}#{number}" and row["image"][-5:-4] == stem
        assert (row["split"], row["label"], row["box"]) == (
            split,
            NAMES[k],
            pytest.approx(box, abs=0.01),
        )
    assert column(store, "together")[1:3] == [column(store, "id")[0], None]
    [(_, crop)] = Originals(store).items(np.array([1]))
    np.testing.assert_array_equal(crop, picture("a")[7:19, 6:30])

    new = contents(corrected(tmp_path, store))
    expected = form(SCENES | {"a": ("train", [(2, 8, 8, 20, 10), (2, 30, 20, 8, 8)])})
    if form is coco:  # the other annotations keep their ids
        name = "annotations/instances_train2017.json"
        expected[name] = expected[name].replace(
            b'\n         "id": 1,\n         "e', b'\n         "id": 2,\n         "e'
        )
        expected[name] = expected[name].replace(b'"id": 0,\n         "e', b'"id": 1,\n         "e')
    assert {name: new[name] for name in new.keys() - {"changes.csv", ".decisions.csv"}} == expected


@pytest.mark.slow
def test_pycocotools_and_torchvision_load_the_corrected_sets(tmp_path):
    from pycocotools.coco import COCO
    from torchvision.datasets import VOCDetection

    new = {
        f: corrected(tmp_path / f.__name__, read(tmp_path / f.__name__, f())) for f in (coco, voc)
    }
    loaded = COCO(new[coco] / "annotations/instances_train2017.json")
    assert [loaded.cats[box["category_id"]]["name"] for box in loaded.anns.values()] == ["R&D"] * 2
    objects = VOCDetection(new[voc], image_set="train")[0][1]["annotation"]["object"]
    assert [box["name"] for box in objects] == ["R&D"] * 2


def test_a_malformed_annotation_is_named_and_shifts_no_id(tmp_path):
    files = yolo()
    files["labels/train/a.txt"] = (
        b"7 .5 .5 .1 .1\n0 .1 .1 .5 .1 .3 .6\n0 nan 0 0 0\n1 .5 .5 .1 .1\n"
    )
    store = read(tmp_path / "yolo", files)
    assert column(store, "id")[:2] == ["images/train/a.png#1", "images/train/a.png#3"]
    assert column(store, "box")[0] == pytest.approx([4, 3, 16, 15])
    assert "labels/train/a.txt, line 1: no 'class 7'" in skipped(store)["images/train/a.png#0"]

    home = "VOCdevkit/VOC2012/Annotations"
    entity = b'<!DOCTYPE a [<!ENTITY e "x">]><annotation>&e;</annotation>'
    store = read(tmp_path / "voc", voc() | {f"{home}/b.xml": entity, f"{home}/c.xml": b"<a"})
    assert (len(store), list(skipped(store))) == (3, [f"{home}/b.xml", f"{home}/c.xml"])

    files, name = coco(), "annotations/instances_val2017.json"
    files[name] = files[name].replace(b'"bbox"', b'"iscrowd": 1, "bbox"')
    assert skipped(read(tmp_path / "coco", files)) == {
        "val2017/b.png#0": "a crowd, and not one object"
    }


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("states_stored_size", [False, True])
def test_boxes_follow_a_turned_photograph(tmp_path, orientation, states_stored_size):
    turn = {5: "TRANSPOSE", 6: "ROTATE_270", 7: "TRANSVERSE", 8: "ROTATE_90"}[orientation]
    files, exif, image = coco(), Image.Exif(), Image.fromarray(picture("a"))
    exif[0x0112], crop = orientation, image.crop((6, 7, 30, 19))
    if states_stored_size:
        crop = crop.transpose(Image.Transpose[turn])
    else:
        back = {"ROTATE_90": "ROTATE_270", "ROTATE_270": "ROTATE_90"}.get(turn, turn)
        image = image.transpose(Image.Transpose[back])
    store = read(tmp_path, files | {"train2017/a.png": encoded(image, exif=exif)})
    np.testing.assert_array_equal(next(Originals(store).items(np.array([1])))[1], crop)


def test_each_image_is_decoded_once_for_its_boxes_and_once_for_features(tmp_path, monkeypatch):
    from ghost.features.extract import _batches

    calls, real = [], pixel_code.decode_file
    monkeypatch.setattr(pixel_code, "decode_file", lambda *given: calls.append(1) or real(*given))
    store = read(tmp_path, coco(SCENES | {"a": ("train", SCENES["a"][1] * 50)}))
    assert len(calls) == 2 + len(store.images_store)
    listing, calls[:] = listing_behind(store), []
    assert (sum(map(len, _batches(listing, np.arange(151), 3))), len(calls)) == (151, 2)


def test_flaws_of_geometry():
    usual = [(10 + 0.3 * n, 10, 20 + n % 3, 20) for n in range(30)]
    odd = {"no_area": (5, 5, 0, 9), "outside": (90, 40, 20, 20), "odd_size": (5, 5, 80, 80)}
    odd |= {"odd_shape": (5, 5, 50, 9), "boxed_twice": usual[0], "boxed_as_two_classes": usual[1]}
    boxes, images = np.array([*usual, *odd.values()]), np.array([*range(34), 0, 1])
    found = find_box_flaws(images, boxes, boxes / 100, (np.arange(36) == 35).astype(int))
    rows = {name: [30 + place] for place, name in enumerate(odd)}
    rows |= {"boxed_twice": [0, 34], "boxed_as_two_classes": [1, 35]}
    assert {name: np.flatnonzero(own).tolist() for name, own in found.items()} == rows
    assert overlap_groups(images, boxes)[[0, 1, 2, 34, 35]].tolist() == [0, 1, -1, 0, 1]


def test_a_whole_audit_finds_the_wrong_box_and_carries_its_image(tmp_path):
    truth = np.arange(90) % 3
    labels = np.where(np.arange(90), truth, 1).reshape(30, 3)
    scenes = {
        f"s{i:02}": ("train", [(k, 13 * n, 5, 11, 20) for n, k in enumerate(own)])
        for i, own in enumerate(labels)
    }
    np.save(tmp_path / "f.npy", clusters(truth, 0.5))
    table, _ = audited(
        write_files(tmp_path / "in", voc(scenes)), tmp_path / "out", tmp_path / "f.npy", seeds=0
    )
    [row] = np.flatnonzero(table["verdict"] == "wrong")
    assert (table["image"][row][-7:], table["box"][row].tolist()) == ("s00.jpg", [0, 5, 11, 20])
    assert '"scene/' in write_report(tmp_path / "out").read_text()


@pytest.mark.parametrize("form", [coco, voc, yolo])
def test_whole_images_have_a_store_of_their_own_with_or_without_a_box(tmp_path, form):
    store = read(tmp_path, form(SCENES | {"z": ("val", [])}))
    whole = store.images_store
    stems = [name[-5:-4] for name in column(whole, "id")]
    expected = {stem: split for stem, (split, _) in SCENES.items()} | {"z": "val"}
    assert dict(zip(stems, column(whole, "split"), strict=True)) == expected
    assert whole.index["id"].take(store.image_rows).to_pylist() == column(store, "image")
    assert whole.images_store is whole and whole.sizes[0].tolist() == [40, 30]
