"""What the head for boxes is told of a source: its boxes, its crowds and a detector's output."""

import json

import numpy as np
import pytest
from tiny_boxes import NAMES, coco, voc, yolo
from tiny_sources import write_files

from ghost.errors import GhostError
from ghost.steps.box_head import box_head
from ghost.steps.decode import decode

FRAME = np.array([40, 30, 40, 30])
BOXES = [(0, 2, 4, 10, 12), (1, 14, 8, 14, 10), (2, 30, 20, 8, 8)]
SCENES = dict.fromkeys("abcdefgh", ("train", BOXES))
FOUND = [(number, stem, *box) for number, stem in enumerate(SCENES) for box in BOXES]


def decoded(files, home):
    return decode(str(write_files(home / "set", files)), home / "out", quiet=True)


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    return {f: decoded(f(SCENES), tmp_path_factory.mktemp("set")) for f in (coco, yolo, voc)}


def results(folder, image=lambda n, stem: n, label=lambda k: 7 * k + 1, **changes):
    entries = [
        {"image_id": image(n, stem), "category_id": label(k), "bbox": box, "score": 0.9} | changes
        for n, stem, k, *box in FOUND
    ]
    (folder / "found.json").write_text(json.dumps(entries), encoding="utf-8-sig")
    return str(folder / "found.json")


def by_stem(number, stem):
    return stem


def text_files(folder, end=" 0.9", label=lambda k: k, extra=None):
    lines = "".join(
        f"{label(k)} {(x + w / 2) / 40} {(y + h / 2) / 30} {w / 40} {h / 30}{end}\r\n"
        for k, x, y, w, h in BOXES
    )
    files = {f"labels/{stem}.txt": lines.encode() for stem in [*SCENES, *[extra] * bool(extra)]}
    return str(write_files(folder / "predict", files))


@pytest.mark.parametrize(
    ("form", "write"),
    [
        (coco, results),
        (coco, lambda home: results(home, by_stem, lambda k: k)),
        (coco, text_files),
        (yolo, text_files),
        (yolo, lambda home: results(home, by_stem, lambda k: k + 1)),  # as Ultralytics writes
        (
            voc,
            lambda home: results(home, lambda _, stem: f"C:\\data\\{stem}.JPG", NAMES.__getitem__),
        ),
        (voc, lambda home: text_files(home, label=lambda k: 2 - k)),
    ],
)
def test_predictions_come_to_the_same_in_every_spelling(stores, tmp_path, form, write):
    head = box_head(stores[form], write(tmp_path))
    found, given = head.predictions, head.annotations.boxes
    assert found.images.tolist() == given.images.tolist()
    assert [stores[form].classes[label] for label in found.labels] == NAMES * len(SCENES)
    assert found.corners == pytest.approx(given.corners, abs=1e-5)
    assert found.corners[0] * FRAME == pytest.approx([2, 4, 12, 16])


@pytest.mark.parametrize(
    ("form", "write", "message"),
    [
        (
            coco,
            lambda home: results(home, lambda n, _: n + 1),
            "images that the set does not have: '8'",
        ),
        (yolo, lambda home: text_files(home, extra="z"), "does not have: 'labels/z'"),
        (
            coco,
            lambda home: results(home, category_id=99),
            "classes that the set does not have: '99'",
        ),
        (yolo, lambda home: text_files(home, label=lambda k: (k + 1) % 3), "numbers its classes"),
        (coco, lambda home: results(home, bbox=[0.1, 0.1, 0.3, 0.4]), "meets only 0 of the 24"),
        (coco, lambda home: results(home, score=90), "entry 1: the confidence 90 is not"),
        (coco, lambda home: results(home, bbox=None), "entry 1"),
        (yolo, lambda home: text_files(home, end=""), "line 1: .* save_conf=True"),
        (yolo, lambda home: text_files(home) + "/labels/a.txt", "is not JSON"),
        (yolo, lambda home: str(home), "holds no box"),
        (yolo, lambda home: str(home / "gone"), "does not exist"),
    ],
)
def test_predictions_that_do_not_fit_are_refused(stores, tmp_path, form, write, message):
    with pytest.raises(GhostError, match=message):
        box_head(stores[form], write(tmp_path))


def test_an_id_that_two_files_use_is_refused(tmp_path):
    store = decoded(coco(SCENES | {"z": ("val", BOXES)}), tmp_path)
    with pytest.raises(GhostError, match="the image '0' could be any of"):
        box_head(store, results(tmp_path))


def test_crowds_and_unreadable_boxes_are_ignored_and_a_split_with_no_box_does_not_teach(tmp_path):
    files = coco({"a": ("train", BOXES), "b": ("train", BOXES), "c": ("val", [])})
    content = json.loads(files[name := "annotations/instances_train2017.json"])
    content["annotations"][1]["iscrowd"] = 1
    content["annotations"][3]["bbox"] = ["?"] * 4
    content["categories"][2]["name"] = "DontCare"
    head = box_head(decoded(files | {name: json.dumps(content).encode()}, tmp_path), None)
    found = head.annotations
    a, b, c = (next(n for n, id in enumerate(found.image_ids) if f"/{s}." in id) for s in "abc")
    regions = [sorted((found.ignored.on(row).corners * FRAME).round().tolist()) for row in (a, b)]
    assert regions == [[[14, 8, 28, 18], [30, 20, 38, 28]], [[0, 0, 40, 30], [30, 20, 38, 28]]]
    assert [found.classes[label] for label in found.boxes.labels] == ["cat", "no"]
    assert head.classes_of(c) is None
