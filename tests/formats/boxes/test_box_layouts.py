"""Detection sets as people have them: odd layouts, quirks, second forms, and bad files."""

import json
import shutil
import zipfile

import pytest
from round_trips import contents_of, edited_copy, read_copy
from tiny_boxes import (
    NAMES,
    SCENES,
    box_rows,
    coco,
    cvat,
    darknet,
    held,
    labelme,
    objects_lines,
    picture,
    pictures,
    voc,
    without_splits,
    yolo,
    yolo_lists,
)
from tiny_sources import contents, encoded, write_files

from ghost.dataset.columns import ReadOptions
from ghost.dataset.edits import Add, DropImage, MoveToSplit, Relabel, Remove
from ghost.errors import GhostError
from ghost.formats.source import find_source
from ghost.formats.writing import write_source

VOC, TRAIN = "VOCdevkit/VOC2012", "annotations/instances_train2017.json"
POOLED = {stem: ("train", boxes) for stem, (_, boxes) in SCENES.items()}


def read(tmp_path, files, name="", **options):
    root = write_files(tmp_path / "in", files)
    return find_source(str(root / name), ReadOptions(**options)).read()


def written(tmp_path, files, edits, name="", **options):
    source = find_source(str(write_files(tmp_path / "in", files) / name), ReadOptions(**options))
    write_source(source, source.read(), edits, tmp_path / "out")
    return contents(tmp_path / "out")


def under(folder, files, only=""):
    return {f"{folder}/{name}": own for name, own in files.items() if name.endswith(only)}


def problems(table):
    return {row["id"]: row["problem"] for row in table.to_pylist() if row["problem"]}


def with_annotations(change):
    content = json.loads((files := coco())[TRAIN])
    for annotation in content["annotations"]:
        annotation |= change(annotation)
    return files | {TRAIN: json.dumps(content).encode()}


def test_each_folder_goes_by_its_own_class_list(tmp_path):
    files = yolo(SCENES | {"b": ("val", [(0, 0, 0, 40, 30)])}, "{split}/{stem}")
    del files["data.yaml"]
    files |= {"train/classes.txt": "\n".join(NAMES).encode(), "val/classes.txt": b"no\r\n"}
    assert held(read(tmp_path, files)) == SCENES
    new = written(tmp_path, files, [MoveToSplit("train/a.png", "val")])
    assert new["val/classes.txt"] == b"no\ncat\nR&D\n"
    assert [line[:1] for line in new["val/a.txt"].splitlines()] == [b"1", b"0", b"2"]


def test_a_folder_that_two_yaml_files_describe_differently_is_refused(tmp_path):
    files = yolo() | {"coco8.yaml": b"train: images/train\nval: images/val\nnames: [a, b, c]"}
    with pytest.raises(GhostError, match=r"differently by 'coco8\.yaml', 'data\.yaml'"):
        read(tmp_path, files)


@pytest.mark.parametrize(
    "text",
    [
        "path: ../datasets/in\ntrain: images/train\nval: images/val",
        "path: /content/drive/pets\ntrain: images/train\nval: images/val",
        "train: C:\\Users\\me\\images\\train\nval: C:\\Users\\me\\images\\val\\",
        "{path: ., train: images/train, val: [images/val],",
    ],
)
def test_another_machines_paths_are_found_here_and_put_right(tmp_path, text):
    text += "\nnames: [cat, 'no', R&D]" + "}" * text.startswith("{")
    files = yolo() | {"data.yaml": text.encode()}
    assert held(read(tmp_path, files, "data.yaml")) == SCENES
    new = written(tmp_path, files, [], "data.yaml")["data.yaml"]
    assert new.startswith(b"train: images/train\nval:") and b"path" not in new


def test_what_the_lists_leave_out_is_named(tmp_path):
    files = yolo_lists(SCENES | {"d": ("test", [(0, 1, 1, 5, 5)])})
    assert "data.yaml does not list it" in problems(read(tmp_path, files).images)["images/d.png"]
    assert held(read(tmp_path, files, "data.yaml")) == SCENES
    assert not problems(read(tmp_path, files, split="none").images)


@pytest.mark.parametrize(
    ("form", "train", "line", "image"),
    [
        (yolo_lists, "train.txt", b"./images/b.png\n", "images/b.png"),
        (voc, f"{VOC}/ImageSets/Main/train.txt", b"b\n", f"{VOC}/JPEGImages/b.jpg"),
    ],
)
def test_an_image_in_two_lists_is_a_leak_that_can_be_dropped(tmp_path, form, train, line, image):
    files = form(scenes := SCENES | {"d": ("val", [])})
    files[train] += line
    splits = dict(
        zip(*read(tmp_path, files).images.select(["id", "split"]).to_pydict().values(), strict=True)
    )
    assert (splits[image], splits[f"{image} (2)"]) == ("val", "train")
    for dropped, split in ((image, "train"), (f"{image} (2)", "val")):
        written(tmp_path / split, files, [DropImage(dropped)])
        copy = find_source(str(tmp_path / split / "out")).read()
        assert held(copy) == scenes | {"b": (split, SCENES["b"][1])}


@pytest.mark.parametrize("form", [voc, labelme, darknet])
def test_folders_of_clips_are_no_classes(tmp_path, form):
    files = {}
    for stem, own in POOLED.items():
        flat = {name.rpartition("/")[2]: x for name, x in form({stem: own}).items()}
        files |= {f"clip_{stem}/{name}": x for name, x in flat.items() if name != "train.txt"}
    assert held(read(tmp_path, files)) == POOLED


def test_boxes_that_repeat_their_class_folders_leave_them_classes(tmp_path):
    files = {}
    for k, stem in enumerate("ab"):
        own = voc({stem: ("train", [(k, 1, 1, 9, 9)])})
        files |= {f"{NAMES[k]}/{n[-5:]}": x for n, x in own.items() if n[-4:] != ".txt"}
    assert not read(tmp_path, files).has_boxes
    assert read(tmp_path, files, subset="voc").has_boxes


@pytest.mark.parametrize("form", [voc, coco])
def test_batches_that_number_their_images_alike_keep_their_own(tmp_path, form):
    files = under("one", form({"a": POOLED["a"]}))
    second = form({"a": POOLED["b"]})
    files |= under(
        "two", {n: encoded(picture("b")) if x[1:4] == b"PNG" else x for n, x in second.items()}
    )
    assert held(read(tmp_path, files)) == {stem: POOLED[stem] for stem in "ab"}


def test_vocs_lists_follow_the_edits_and_its_caches_stay_behind(tmp_path):
    main, image = f"{VOC}/ImageSets/Main", f"{VOC}/JPEGImages/{{}}.jpg".format
    files = voc() | {
        f"{main}/trainval.txt": b"a\nb\nc\n",
        f"{main}/cat_train.txt": b"a  1\nc -1\n",
        f"{main}/cat_val.txt": b"b -1\n",
        f"{main}/cat_trainval.txt": b"a  1\nb -1\nc -1\n",
        f"{VOC}/ImageSets/Segmentation/train.txt": b"c\nb\n",
        f"{VOC}/SegmentationClass/c.png": encoded(picture("z")),
        "VOCdevkit/annotations_cache/annots.pkl": b"old",
    }
    edits = [Remove(image("a") + "#0"), Relabel(image("b") + "#0", "cat")]
    new = written(tmp_path, files, [*edits, DropImage(image("c")), MoveToSplit(image("b"), "test")])
    lists = {name[len(main) + 1 : -4]: own for name, own in new.items() if main in name}
    assert lists == {
        **{"train": b"a\n", "val": b"", "trainval": b"a\n", "test": b"b\n"},
        **{
            "cat_train": b"a -1\n",
            "cat_val": b"",
            "cat_trainval": b"a -1\n",
            "cat_test": b"b  1\n",
        },
    }
    assert new[f"{VOC}/ImageSets/Segmentation/train.txt"] == b"b\n"
    assert not [name for name in new if "cache" in name or "/c." in name]


def test_vocs_trainval_is_trained_on_and_what_no_list_has_is_not(tmp_path):
    files = {name: own for name, own in voc().items() if "ImageSets" not in name}
    files |= under(f"{VOC}/ImageSets/Main", {"trainval.txt": b"a\n", "test.txt": b"b\n"})
    images = read(tmp_path, files).images
    assert images["split"].to_pylist() == ["train", "test", "unsplit"]
    assert list(problems(images)) == [f"{VOC}/JPEGImages/c.jpg"]


@pytest.mark.parametrize("codec", ["utf-16", "utf-16-be", "iso-8859-1"])
def test_voc_is_written_back_in_its_own_encoding(tmp_path, codec):
    def encoded_so(files):
        head = f'<?xml version="1.0" encoding="{codec.removesuffix("-be")}"?>'
        return {
            n: (head + x.decode()).encode(codec) if n[-4:] == ".xml" else x
            for n, x in files.items()
        }

    image = f"{VOC}/JPEGImages/a.jpg"
    new = written(tmp_path, encoded_so(voc()), [Remove(f"{image}#0"), Relabel(f"{image}#1", "R&D")])
    assert new == encoded_so(voc(SCENES | {"a": ("train", [(2, 8, 8, 20, 10), (2, 30, 20, 8, 8)])}))


def test_a_background_image_gets_a_file_for_its_first_box(tmp_path):
    for form, image in ((voc, f"{VOC}/JPEGImages/c.jpg"), (labelme, "train/c.png")):
        files = {n: x for n, x in form().items() if not n.endswith(("c.xml", "c.json"))}
        written(home := tmp_path / form.__name__, files, [Add(image, "cat", (1, 2, 3, 4))])
        copy = find_source(str(home / "out")).read()
        assert held(copy) == SCENES | {"c": ("train", [(0, 1, 2, 3, 4)])}


RUNS = {"counts": [0, 1200], "size": [30, 40]}


@pytest.mark.parametrize(
    "change",
    [
        lambda box: {"iscrowd": "0"},
        lambda box: {"image_id": "0", "category_id": float(box["category_id"])},
        lambda box: {"iscrowd": 1, "segmentation": RUNS},
        lambda box: (
            {"iscrowd": 1, "segmentation": RUNS, "attributes": {"occluded": False}}
            if box["id"] == 1
            else {}
        ),
    ],
)
def test_cocos_quirks_change_no_box(tmp_path, change):
    data = read(tmp_path, with_annotations(change))
    assert held(data) == SCENES and not problems(data.annotations)


def test_a_true_crowd_is_left_out_and_a_rotated_box_is_held_upright(tmp_path):
    more = [{"iscrowd": 1, "segmentation": RUNS}, {"attributes": {"rotation": 90.0}}, {}]
    annotations = read(tmp_path, with_annotations(lambda box: more[box["id"]])).annotations
    assert problems(annotations) == {"train2017/a.png#0": "a crowd, and not one object"}
    assert annotations["box"][1].as_py() == [13, 3, 10, 20]


def test_the_shapes_of_labelme_and_cvat(tmp_path):
    shapes = {
        "polygon": [[1, 2], [9, 4], [5, 8]],
        "circle": [[10, 10], [13, 14]],
        "point": [[1, 1]],
    }
    record = json.loads((files := labelme())["train/a.json"])
    record["shapes"] = [{"label": "cat", "shape_type": k, "points": p} for k, p in shapes.items()]
    found = [read(tmp_path / "1", files | {"train/a.json": json.dumps(record).encode()})]
    xml = '<image name="a.png" subset="Train"><tag label="day"/>'
    xml += '<polygon label="cat" points="1,2;9,4;5,8"/>'
    xml += '<ellipse label="cat" cx="10" cy="10" rx="5" ry="5"/><points label="cat" points="1,1"/>'
    xml = f"<annotations>{xml}</image></annotations>"
    found.append(read(tmp_path / "2", cvat() | {"annotations.xml": xml.encode()}))
    for data in found:
        assert data.annotations["box"].to_pylist()[:2] == [[1, 2, 8, 6], [5, 5, 10, 10]]
        assert [why[-13:] for why in problems(data.annotations).values()] == ["and not a box"]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("image;Class;X Min;Y Min;X Max;Y Max", "{s}.png;{n};{x},0;{y};{r};{b}"),
        (
            "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name",
            "{n},{x},{y},{w},{h},{s}.png",
        ),
        ("image_id,width,height,bbox,category", '{s},40,30,"[{x}, {y}, {w}, {h}]",{n}'),
        ("file,bbox,label", "{s}.png,{x} {y} {r} {b},{n}"),
        ("ImageID,LabelName,XMin,XMax,YMin,YMax", "{s},{n},{xs},{rs},{ys},{bs}"),
        ("", "/home/me/images/{s}.png,{x},{y},{r},{b},{n}"),
    ],
)
def test_tables_of_boxes_as_tools_write_them(tmp_path, header, row):
    scenes, lines = {stem: POOLED[stem] for stem in "ab"}, [header] * bool(header)
    for s, (_, boxes) in scenes.items():
        for k, x, y, w, h in boxes:
            shares = {"xs": x / 40, "rs": (x + w) / 40, "ys": y / 30, "bs": (y + h) / 30}
            lines.append(
                row.format(s=s, n=NAMES[k], x=x, y=y, w=w, h=h, r=x + w, b=y + h, **shares)
            )
    files = pictures(scenes, "images/{stem}.png") | {"boxes.csv": "\r\n".join(lines).encode()}
    assert held(read(tmp_path, files, "boxes.csv")) == scenes
    edits = [Relabel("images/a.png#0", "no"), Add("images/b.png", "cat", (4, 3, 10, 6))]
    written(tmp_path, files, [*edits, MoveToSplit("images/b.png", "val")], "boxes.csv")
    shutil.rmtree(tmp_path / "in")
    assert held(find_source(str(tmp_path / "out")).read()) == {
        "a": ("train", [(1, 2, 4, 10, 12), *SCENES["a"][1][1:]]),
        "b": ("val", [*SCENES["b"][1], (0, 4, 3, 10, 6)]),
    }


def test_objects_may_be_records_of_corners_with_the_cards_classes(tmp_path):
    files = pictures(SCENES, "{split}/{stem}.png")
    for stem, (split, boxes) in SCENES.items():
        objects = [{"label": k, "bbox": [x, y, x + w, y + h]} for k, x, y, w, h in boxes]
        line = json.dumps({"file_name": f"{split}/{stem}.png", "objects": objects})
        files["metadata.jsonl"] = files.get("metadata.jsonl", b"") + f"{line}\n".encode()
    label = "{name: label, dtype: {class_label: {names: {0: cat, 1: no, 2: R&D}}}}"
    card = f"---\ndataset_info:\n  features:\n  - {{name: objects, list: [{label}]}}\n---\n"
    assert held(read(tmp_path, files | {"README.md": card.encode()})) == SCENES


def several_forms():
    files = yolo() | under("coco", coco(), ".json") | under("voc", voc(), ".xml")
    return files | {
        "train.record": b"packed",
        "all.csv": box_rows(POOLED)["train/_annotations.csv"],
    }


def test_other_forms_of_the_same_boxes_are_corrected_too(tmp_path, caplog):
    edits = [Relabel("images/train/a.png#0", "no"), Remove("images/train/a.png#2")]
    edits += [DropImage("images/train/c.png"), Add("images/val/b.png", "cat", (1, 2, 3, 4))]
    assert "train.record" not in written(tmp_path, several_forms(), edits)
    assert "left out of the copy" in caplog.text
    for form in ("yolo", "coco", "voc", "csv"):
        found = held(find_source(str(tmp_path / "out"), ReadOptions(subset=form)).read())
        assert {stem: boxes for stem, (_, boxes) in found.items()} == {
            "a": [(1, 2, 4, 10, 12), (1, 8, 8, 20, 10)],
            "b": [(1, 0, 0, 40, 30), (0, 1, 2, 3, 4)],
        }


def test_other_forms_that_cannot_follow_are_left_out(tmp_path):
    new = written(tmp_path, several_forms(), [MoveToSplit("images/train/a.png", "val")])
    assert {name.rpartition(".")[2] for name in new} == {"png", "txt", "yaml"}


def test_forms_that_disagree_stop_the_run_until_one_is_chosen(tmp_path):
    other = under("voc", voc(SCENES | {"b": ("val", [(0, 0, 0, 40, 30)])}), ".xml")
    with pytest.raises(GhostError, match=r"a 'cat' on 'images/val/b\.png'.*--subset voc"):
        read(tmp_path, yolo() | other)
    new = written(tmp_path, yolo() | other, [Remove("images/train/a.png#0")], "data.yaml")
    assert new.keys() == yolo().keys()


def test_a_file_of_all_the_splits_is_not_read_twice(tmp_path):
    files = coco() | {"annotations/all.json": coco(POOLED)[TRAIN]}
    assert held(read(tmp_path, files)) == SCENES
    new = written(tmp_path, files, [Remove("val2017/b.png#0")])
    assert len(json.loads(new["annotations/all.json"])["annotations"]) == 3


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("{}.txt", b"Car 0.00 0 -1.58 587.01 173.33 614.12 200.12"),
        ("{}.json", b'{"objects": [{"points": {"exterior": [[1, 2], [3, 4]]}}]}'),
        ("via.json", b'{"a.png": {"regions": [{"shape_attributes": {"name": "rect"}}]}}'),
        ("_annotations.txt", b"cam1/a.png 1,2,30,20,0"),
        ("annotations.xml", b'<annotations><track id="0"><box frame="0"/></track></annotations>'),
    ],
)
def test_boxes_in_an_unknown_form_are_named(tmp_path, name, content):
    files = {f"cam{n}/{stem}.png": encoded(picture(stem)) for n, stem in enumerate("ab")}
    files |= {name.format(image[:-4]): content for image in files}
    with pytest.raises(GhostError, match=f"looks like boxes in '.*{name[-4:]}'"):
        read(tmp_path, files)
    assert read(tmp_path, files, class_level=1).annotations["label"].to_pylist() == ["cam0", "cam1"]


@pytest.mark.parametrize("form", [coco, voc, yolo, labelme, cvat, box_rows, objects_lines])
def test_a_coordinate_beyond_any_float_is_a_malformed_box(tmp_path, form):
    files = form(SCENES | {"b": ("val", [(1, 0, 0, 40, 28)])})
    for name, content in files.items():
        if content[1:4] != b"PNG":
            huge = str(10**400).encode()
            files[name] = content.replace(b"0.933333", huge).replace(b"28", huge)
    assert "a malformed annotation" in problems(read(tmp_path, files).annotations).popitem()[1]


def test_files_nested_beyond_reason_are_refused(tmp_path):
    deep = b"<a>" * 200_000 + b"</a>" * 200_000
    data = read(tmp_path / "voc", voc() | {f"{VOC}/Annotations/b.xml": deep})
    assert "nested over 100 deep" in problems(data.images).popitem()[1]
    for form, name, end, bad in (
        (cvat, "annotations.xml", b"<version>", deep + b"<version>"),
        (coco, TRAIN, b'"images"', b'"a": ' + b"[" * 200_000 + b', "images"'),
    ):
        with pytest.raises(GhostError, match=f"malformed annotation: .*{name}"):
            read(tmp_path / form.__name__, form() | {name: form()[name].replace(end, bad)})


@pytest.mark.parametrize("form", [yolo_lists, voc, coco])
def test_a_set_in_an_archive_gets_every_edit(tmp_path, form):
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        for name, content in under("pets", form()).items():
            archive.writestr(name, content)
    model, _ = edited_copy(tmp_path / "set.zip", tmp_path / "new.zip", seed=1)
    assert read_copy(tmp_path / "new.zip") == contents_of(model)


@pytest.mark.parametrize(
    ("form", "name"), [(coco, "annotations/instances.json"), (cvat, "annotations.xml")]
)
def test_a_named_file_is_copied_with_its_images(tmp_path, form, name):
    source = write_files(tmp_path / "in", without_splits(form)) / name
    model, _ = edited_copy(source, tmp_path / "out", seed=1)
    shutil.rmtree(tmp_path / "in")
    assert read_copy(tmp_path / "out") == contents_of(model)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("cat/cat_boxes.txt", b"a.png\t0\t10\t30\t28\nz.png\t1\t1\t9\t9\n"),  # Tiny ImageNet's
        ("bounding_boxes.txt", b"1 60.0 27.0 325.0 304.0\n"),  # CUB's
        ("cat/a.json", b'{"coordinates": [52.5, 13.4]}'),
    ],
)
def test_class_folders_stay_classes_beside_numbers_that_name_none(tmp_path, name, content):
    files = {"cat/a.png": encoded(picture("a")), "dog/b.png": encoded(picture("b")), name: content}
    assert read(tmp_path, files).annotations["label"].to_pylist() == ["cat", "dog"]


def test_another_programs_yaml_file_is_no_obstacle(tmp_path):
    files = yolo() | {"deploy.yaml": b"spec:\n  names: {{ template }\n---\n"}
    assert held(read(tmp_path, files)) == SCENES
    assert written(tmp_path, files, []) == files
    with pytest.raises(GhostError, match=r"data\.yaml is not valid YAML"):
        read(tmp_path, yolo() | {"data.yaml": b"train: images/train\nnames: [cat"})


def test_another_set_with_the_same_names_is_copied_as_it_is(tmp_path):
    other = under("other", yolo({"a": ("train", [(0, 20, 1, 15, 5)]), "b": ("val", [])}))
    edits = [Remove("ours/images/train/a.png#0"), DropImage("ours/images/val/b.png")]
    new = written(tmp_path, under("ours", yolo()) | other, edits, subset="ours")
    assert other.items() <= new.items()
