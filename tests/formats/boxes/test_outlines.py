"""Polygons and run lengths are masks too, and the mask files of a set of boxes follow its edits."""

import base64
import io
import json
import random

import numpy as np
import pytest
from PIL import Image
from tiny_boxes import coco, voc, yolo, yolo_lists
from tiny_masks import (
    NAMES,
    SPLITS,
    assert_alike,
    coco_outlines,
    held,
    labelme_outlines,
    outline_model,
    patch,
    random_outline_edits,
    stems_of,
    truth,
    voc_with_masks,
    yolo_outlines,
)
from tiny_sources import contents, encoded, write_files

from ghost import GhostError
from ghost.dataset.columns import ReadOptions
from ghost.dataset.edits import Add, DropImage, MoveBox, MoveToSplit, Relabel, Remove, Repaint
from ghost.dataset.regions import encode_region, filled
from ghost.formats.boxes.tracing import Traced
from ghost.formats.source import find_source
from ghost.formats.writing import write_source


def plain_runs(pixels):
    return np.diff(
        np.flatnonzero(np.diff(pixels.T.ravel(), prepend=False, append=True)), prepend=0
    ).tolist()


FORMS = {
    "COCO polygons": coco_outlines,
    "COCO run lengths": lambda: coco_outlines(encode_region),
    "COCO plain run lengths": lambda: coco_outlines(plain_runs),
    "YOLO": yolo_outlines,
    "LabelMe": labelme_outlines,
}


def source_of(tmp_path, files, **options):
    return find_source(str(write_files(tmp_path / "in", files)), ReadOptions(**options))


def corrected(tmp_path, files, *edits, **options):
    source = source_of(tmp_path, files, **options)
    write_source(source, source.read(), edits, tmp_path / "out")
    return find_source(str(tmp_path / "out"), source.options).read()


def values(tmp_path, name):
    return np.asarray(Image.open(io.BytesIO(contents(tmp_path / "out")[name])))


@pytest.mark.parametrize("task", ["auto", "masks"])
@pytest.mark.parametrize("form", FORMS)
def test_a_repaint_becomes_a_relabelled_reshaped_or_added_outline(tmp_path, form, task):
    source = source_of(tmp_path, FORMS[form](), task=task)
    model = outline_model()
    assert_alike(held(data := source.read()), model)
    assert data.has_boxes and data.is_by_masks == (task == "masks")
    edits, counts = random_outline_edits(random.Random(form + task), data, model)
    write_source(source, data, edits, tmp_path / "out")
    assert_alike(held(copy := find_source(str(tmp_path / "out")).read()), model, 0.99)
    assert dict(zip(stems_of(copy), np.bincount(copy.annotated_rows), strict=True)) == counts


def test_mere_boxes_have_no_masks_and_take_no_outline(tmp_path):
    assert source_of(tmp_path / "1", yolo_outlines(), task="boxes").read().masks is None
    with pytest.raises(GhostError, match="neither masks nor outlines"):
        source_of(tmp_path / "2", coco(), task="masks").read()
    edit = Add("images/train/c.png", "cat", (4, 3, 8, 6), encode_region(np.tri(30, 40) > 0))
    assert corrected(tmp_path, yolo(), edit).masks is None
    assert len(contents(tmp_path / "out")["labels/train/c.txt"].split()) == 5


def test_turned_boxes_are_masks_only_on_request(tmp_path):
    turned = b"0 0.3 0.1 0.6 0.3 0.5 0.5 0.2 0.3\n"
    files = {name: turned if name.endswith(".txt") else x for name, x in yolo_outlines().items()}
    assert source_of(tmp_path, files).read().masks is None
    assert held(source_of(tmp_path, {}, task="masks").read())["a"][1][14, 25] == "cat"


def test_a_crowd_and_a_box_without_an_outline_are_void(tmp_path):
    files = coco_outlines(encode_region)
    record = json.loads(files[name := "train/_annotations.coco.json"])
    record["annotations"][0]["iscrowd"], record["annotations"][1]["segmentation"] = 1, []
    data = source_of(tmp_path, files | {name: json.dumps(record).encode()}).read()
    assert ((held(data)["a"][1] == "void") == (truth("a") > 0)).all()
    assert data.annotations["box"][0].as_py() == record["annotations"][0]["bbox"]


def test_labelmes_circles_rectangles_and_brushed_shapes_are_drawn_in_order(tmp_path):
    files = labelme_outlines()
    brushed = base64.b64encode(encoded(np.tri(5, dtype=np.uint8))).decode()
    shapes = [
        {"label": "cat", "points": [[20, 20], [30, 20]], "shape_type": "circle"},
        {"label": "dog", "points": [[40, 40], [20, 20]], "shape_type": "rectangle"},
        {"label": "cat", "points": [[50, 0], [54, 4]], "shape_type": "mask", "mask": brushed},
    ]
    files["train/a.json"] = json.dumps(
        json.loads(files["train/a.json"]) | {"shapes": shapes}
    ).encode()
    names = held(source_of(tmp_path, files).read())["a"][1]
    assert names[[12, 11, 22], [20, 11, 22]].tolist() == ["cat", "background", "dog"]
    assert ((names[:5, 50:55] == "cat") == np.tri(5)).all()


def test_run_lengths_are_stretched_with_their_box(tmp_path):
    copy = corrected(tmp_path, coco_outlines(plain_runs), MoveBox("train/a.png#0", (1, 2, 9, 30)))
    assert ((held(copy)["a"][1] == "cat") == patch(1, 2, 9, 30)).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_traced_outline_fills_the_same_pixels(seed):
    from scipy.ndimage import gaussian_filter

    pixels = gaussian_filter(np.random.default_rng(seed).normal(size=(90, 120)), 5) > -0.02
    traced = Traced.of(pixels)
    for polygons in (traced.polygons, [traced.polygon]):
        assert (filled(polygons, traced.size) == pixels).mean() > 0.98


@pytest.mark.parametrize("numbers", [(0, 8, 12), (0, 2, 1)])
def test_vocs_masks_are_named_by_its_boxes_and_audited_on_request(tmp_path, numbers):
    data = source_of(tmp_path, voc_with_masks(values=numbers)).read()
    assert data.masks is None and "--task masks" in data.description
    names = np.array([*NAMES, "void"], object)
    model = {stem: (split, names[truth(stem, True)]) for stem, split in SPLITS.items()}
    assert_alike(held(source_of(tmp_path, {}, task="masks").read()), model)
    model["a"][1][truth("a") == 1], model["c"] = "background", ("val", model["c"][1])
    erase = Repaint("JPEGImages/a.png", "background", encode_region(truth("a") == 1))
    copy = corrected(tmp_path, {}, erase, MoveToSplit("JPEGImages/c.png", "val"), task="masks")
    assert_alike(held(copy), model)
    assert 1 not in values(tmp_path, "SegmentationObject/a.png")


@pytest.mark.parametrize("has_objects", [True, False])
def test_vocs_masks_follow_a_relabelled_or_removed_box(tmp_path, has_objects):
    files = {n: x for n, x in voc_with_masks().items() if has_objects or "Object" not in n}
    edits = Relabel("JPEGImages/a.png#0", "sheep"), Remove("JPEGImages/b.png#0")
    corrected(tmp_path, files, *edits, DropImage("JPEGImages/c.png"))
    expected = {"Class/a": [0, 17, 12, 255], "Class/b": [0, 0, 12, 255]}
    expected |= {"Object/a": [0, 1, 2, 255], "Object/b": [0, 0, 1, 255]} if has_objects else {}
    for name, numbers in expected.items():
        found = values(tmp_path, f"Segmentation{name}.png")
        assert (found == np.array(numbers)[truth(name[-1], True)]).all(), name
    assert contents(tmp_path / "out").keys() == {name for name in files if "/c." not in name}


@pytest.mark.parametrize(("value", "relabelled"), [(15, 12), (1, 1)])
def test_masks_of_one_value_follow_only_if_that_is_vocs_for_the_class(tmp_path, value, relabelled):
    files = voc_with_masks(("", "person", "person"), (0, value, value))
    corrected(tmp_path, files, Relabel("JPEGImages/a.png#0", "dog"))
    expected = np.array([0, relabelled, value, 255])[truth("a", True)]
    assert (values(tmp_path, "SegmentationClass/a.png") == expected).all()


def test_a_class_that_the_masks_have_no_value_for_is_warned_of(tmp_path, caplog):
    files = voc_with_masks(values=(0, 2, 1))
    corrected(tmp_path, files, Relabel("JPEGImages/a.png#0", "sheep"))
    assert "still show an old class" in caplog.text


SHARING = {
    "yolo": (yolo_lists, "train.txt", "./images/{}.png\n", "images/{}.png"),
    "voc": (
        voc,
        "VOCdevkit/VOC2012/ImageSets/Main/train.txt",
        "{}\n",
        "VOCdevkit/VOC2012/JPEGImages/{}.jpg",
    ),
}


@pytest.mark.parametrize(
    ("edit", "splits"),
    [
        (lambda b: [DropImage(f"{b} (2)")], ["val"]),
        (lambda b: [DropImage(b)], ["train"]),
        (lambda b: [DropImage(b), DropImage(f"{b} (2)")], []),
        (lambda b: [MoveToSplit(b, "test")], ["test"]),
        (lambda b: [MoveToSplit(f"{b} (2)", "test")], ["test"]),
        (lambda b: [MoveToSplit(f"{b} (2)", "val")], ["val"]),
        (lambda b: [MoveToSplit(b, "train")], ["train"]),
        (lambda b: [DropImage(b.replace("/b.", "/c."))], ["val", "train"]),
        (lambda b: [MoveToSplit(b.replace("/b.", "/c."), "val")], ["val"]),
    ],
)
@pytest.mark.parametrize("form", SHARING)
def test_a_copy_is_read_back_where_two_lists_share_an_image(tmp_path, form, edit, splits):
    make, listed, line, image = SHARING[form]
    files = make()
    files[listed] += line.format("b").encode()
    source = source_of(tmp_path, files)
    asked, read_back = [], source.format.copy_to_read
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(
            source.format, "copy_to_read", lambda x: asked.append(read_back(x)) or asked[0]
        )
        write_source(source, source.read(), edit(image.format("b")), tmp_path / "out")
    images = find_source(str(tmp_path / "out")).read().images.to_pylist()
    assert asked[0] and [x["split"] for x in images if "/b." in x["id"]] == splits
