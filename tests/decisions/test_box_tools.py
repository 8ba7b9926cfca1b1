"""Whole images go to a labelling tool with their boxes, and every correction comes back."""

import json
from xml.etree import ElementTree

import pytest
from audits import run_command
from fake_audit import fake_results
from fake_proposals import propose
from PIL import Image
from tiny_boxes import SCENES, coco, held, picture, voc, yolo
from tiny_sources import contents, encoded, write_files

from ghost import apply
from ghost.api.export import export
from ghost.decisions.reading import read_decisions
from ghost.decisions.tools.items import PROPOSAL
from ghost.errors import GhostError
from ghost.formats.source import find_source
from ghost.results.proposal_decisions import current_proposals
from ghost.steps.decode import decode

BACK = {"cvat": "annotations.xml", "fiftyone": "samples.json", "label-studio": "tasks.json"}
# The first box is deleted, the second becomes a cat, the third moves, and one is drawn.
CORRECTED = SCENES | {"a": ("train", [(0, 8, 8, 20, 10), (2, 20, 15, 8, 9), (1, 4, 3, 10, 6)])}


def exported(tmp_path, tool, files):
    store = decode(str(write_files(tmp_path / "in", files)), tmp_path / "audit")
    fake_results(store.folder, flagged={1: ("wrong", 0.9)})
    export(store.folder, tool)
    return store, store.folder / tool / BACK[tool]


def in_cvat(file, corrects):
    [image] = (tree := ElementTree.parse(file)).findall("image")
    if corrects:
        first, second, third = image.findall("box")
        image.remove(first)
        second.set("label", "cat")
        third.attrib |= {"xtl": "20", "ytl": "15", "xbr": "28", "ybr": "24"}
        ElementTree.SubElement(image, "box", label="no", xtl="4", ytl="3", xbr="14", ybr="9")
    tree.write(file)


def in_fiftyone(file, corrects):
    content = json.loads(file.read_text())
    boxes = content["samples"][0]["ground_truth"]["detections"]
    if corrects:
        boxes[1]["label"], boxes[2]["bounding_box"] = "cat", [0.5, 0.5, 0.2, 0.3]
        boxes[:] = [{"label": "no", "bounding_box": [0.1, 0.1, 0.25, 0.2]}, *boxes[:0:-1]]
    file.write_text(json.dumps(content))


def in_label_studio(file, corrects):
    [task] = json.loads(file.read_text())
    boxes = task["predictions"][0]["result"]
    if corrects:
        boxes[1]["value"]["rectanglelabels"] = ["cat"]
        boxes[2]["value"] |= {"x": 50, "y": 50, "width": 20, "height": 30}
        # Drawn upright and then turned about its first corner.
        value = {"x": 35, "y": 10, "width": 15, "height": 100 / 3, "rotation": 90}
        boxes[0] |= {"id": "Xy12", "value": value | {"rectanglelabels": ["no"]}}
    file.write_text(json.dumps([task | {"annotations": [{"result": boxes}]}]))


WORK = {"cvat": in_cvat, "fiftyone": in_fiftyone, "label-studio": in_label_studio}


@pytest.mark.parametrize(("tool", "form"), [*zip(BACK, (coco, voc, yolo), strict=True)])
def test_every_correction_comes_back(tmp_path, tool, form):
    store, file = exported(tmp_path, tool, form())
    assert contents(file.parent / "images") == {"a.png": encoded(picture("a"))}
    WORK[tool](file, corrects=True)
    assert read_decisions(store, [file]).outcomes == {0: None, 1: "cat"}

    run_command("import", store.folder, file, "--out", merged := tmp_path / "all.csv")
    log = apply(store.folder, merged, out=tmp_path / "new")
    assert held(find_source(str(tmp_path / "new")).read()) == CORRECTED
    assert log["action"].to_pylist() == ["drop", "relabel", "move", "add"]
    with pytest.raises(GhostError, match="applied already"):
        read_decisions(decode(str(tmp_path / "new"), tmp_path / "again"), [file])


@pytest.mark.parametrize("tool", BACK)
def test_what_nobody_touched_changes_nothing(tmp_path, caplog, tool):
    store, file = exported(tmp_path, tool, yolo())
    WORK[tool](file, corrects=False)
    submitted = {1: "no"} if tool == "label-studio" else {}
    assert read_decisions(store, [file]).outcomes == submitted
    assert not len(apply(store.folder, file, dry_run=True))


def test_images_that_come_back_without_their_annotations_lose_no_box(tmp_path):
    store, file = exported(tmp_path, "cvat", yolo())
    box = '<box label="cat" xtl="1" ytl="1" xbr="5" ybr="5"/>'
    file.write_text(
        f'<annotations><image name="a.png" width="40" height="30">{box}</image></annotations>'
    )
    with pytest.raises(GhostError, match="annotations were not loaded"):
        read_decisions(store, [file])


def test_a_box_that_two_people_drew_differently_is_a_conflict(tmp_path):
    store, file = exported(tmp_path, "fiftyone", yolo())
    in_fiftyone(file, corrects=True)
    (same := tmp_path / "same.json").write_text(
        file.read_text().replace("0.25, 0.2]", "0.26, 0.2]")
    )
    (other := tmp_path / "other.json").write_text(
        file.read_text().replace("0.25, 0.2]", "0.6, 0.2]")
    )
    assert len(apply(store.folder, [file, same], dry_run=True)) == 4
    assert len(apply(store.folder, [file, other], dry_run=True)) == 3
    assert read_decisions(store, [file, other]).conflicts["box"].to_pylist() == [
        "4 3 10 6",
        "4 3 24 6",
    ]


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_a_box_drawn_on_a_turned_photograph_is_stored_as_the_others_are(tmp_path, orientation):
    (exif := Image.Exif())[0x0112] = orientation
    files = coco() | {"train2017/a.png": encoded(picture("a"), exif=exif)}
    store, file = exported(tmp_path, "fiftyone", files)
    content = json.loads(file.read_text())
    boxes = content["samples"][0]["ground_truth"]["detections"]
    boxes.append(boxes[0] | {"label": "no"})
    file.write_text(json.dumps(content))
    apply(store.folder, file, out=tmp_path / "new")
    written = json.loads((tmp_path / "new/annotations/instances_train2017.json").read_text())
    assert written["annotations"][-1]["bbox"] == [2, 4, 10, 12]


def decided_in(tool, file, labels):
    """Give the proposed boxes these labels, in their order. None deletes one."""
    labels = iter(labels)
    if tool == "cvat":
        tree = ElementTree.parse(file)
        for image in tree.findall("image"):
            for box in image.findall(f"box[@label='{PROPOSAL}']"):
                box.set("label", label) if (label := next(labels)) else image.remove(box)
        return tree.write(file)
    content = json.loads(file.read_text())
    for item in content["samples"] if tool == "fiftyone" else content:
        if tool == "fiftyone":
            boxes = item["ground_truth"]["detections"]
        else:
            item["annotations"] = [{"result": (boxes := item["predictions"][0]["result"])}]
        for box in [box for box in boxes if PROPOSAL in json.dumps(box)]:
            if not (label := next(labels)):
                boxes.remove(box)
            box.update(json.loads(json.dumps(box).replace(PROPOSAL, label or "")))
    file.write_text(json.dumps(content))


@pytest.mark.parametrize("tool", BACK)
def test_proposals_go_to_a_tool_and_come_back_decided(tmp_path, tool):
    store = decode(str(write_files(tmp_path / "in", coco())), tmp_path / "audit")
    fake_results(store.folder)
    proposals = [
        ("c", "missing_box", 0.9, {"suggested": "cat", "box": (4, 3, 10, 6)}),
        ("a", "loose_box", 0.8, {"annotation": 0, "box": (3, 5, 12, 12)}),
        ("a", "missing_box", 0.7, {"suggested": "cat", "box": (20, 0, 6, 6)}),
        ("a", "missing_box", 0.6, {"suggested": "cat", "box": (30, 0, 6, 6)}),
        ("a", "missing_box", 0.5, {"suggested": "cat", "box": (0, 20, 6, 6)}),  # is not sent
    ]
    propose(store.folder, proposals)
    export(store.folder, tool, limit=4)
    decided_in(tool, file := store.folder / tool / BACK[tool], ["no", "cat", None, PROPOSAL])
    ids = current_proposals(store)[0]["id"].to_pylist()
    decided = read_decisions(store, [file]).on_proposals
    assert [decided[n].is_accepted if n in decided else None for n in ids] == [
        *(True, True, False, None, None)
    ]

    propose(store.folder, [])
    apply(store.folder, file, out=tmp_path / "new")
    assert held(find_source(str(tmp_path / "new")).read()) == SCENES | {
        "a": ("train", [(0, 3, 5, 12, 12), *SCENES["a"][1][1:]]),
        "c": ("train", [(1, 4, 3, 10, 6)]),
    }


def test_an_image_that_is_dropped_in_a_tool_is_a_decision_too(tmp_path):
    store, file = exported(tmp_path, "fiftyone", yolo())
    content = json.loads(file.read_text())
    content["samples"][0]["tags"] = ["ghost-drop"]
    file.write_text(json.dumps(content))
    run_command("import", store.folder, file, "--out", merged := tmp_path / "all.csv")
    apply(store.folder, merged, out=tmp_path / "new")
    assert held(find_source(str(tmp_path / "new")).read()).keys() == {"b", "c"}
