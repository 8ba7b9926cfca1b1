"""Each form's own client sees what we see: in a source, and in its copy once the source is gone."""

import json
import os
import random
import shutil
import subprocess
import sys
from collections import Counter
from hashlib import sha256
from pathlib import Path

import numpy as np
import pytest
import tiny_boxes
from round_trips import contents_of, edited_copy, read_copy
from tiny_boxes import NAMES, coco, objects_lines, objects_shards, voc, without_splits, yolo
from tiny_masks import (
    SIZE,
    assert_alike,
    coco_outlines,
    outline_model,
    random_outline_edits,
    yolo_outlines,
)
from tiny_sources import contents, write_files

from ghost.dataset.edits import Add
from ghost.dataset.regions import encode_region
from ghost.formats.source import find_source
from ghost.formats.writing import write_source

pytestmark = pytest.mark.slow
SCENES = {
    stem: (
        "val" if n % 3 == 2 else "train",
        [((n + k) % 3, 2 + n, 3 * k, 10 + k, 6 + n) for k in range(n % 4 or 3 * (n == 0))],
    )
    for n, stem in enumerate("abcdefghijkl")
}
CLASSES = "names: [cat, 'no', R&D]\n"
SPLITS = "train: images/train\nval: images/val\n"


def entry(content, split, labels, boxes):
    boxes = [tuple(np.round(box).tolist()) for box in np.reshape(boxes, (-1, 4))]
    return sha256(content).hexdigest(), split, sorted(zip(labels, boxes, strict=True))


def agrees_before_and_after(client, source, tmp_path, seed, copy=lambda out: out):
    assert sorted(client(source)) == read_copy(source)
    model, _ = edited_copy(source, tmp_path / "out", seed)
    (tmp_path / "in").rename(tmp_path / "gone")
    assert sorted(client(copy(tmp_path / "out"))) == contents_of(model)


@pytest.fixture(scope="module")
def ultralytics(tmp_path_factory):
    home = tmp_path_factory.mktemp("ultralytics")
    offline = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_CONFIG_DIR": str(home)}
    with subprocess.Popen(
        [sys.executable, Path(tiny_boxes.__file__).with_name("ultralytics_client.py")],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        cwd=home,
        env=os.environ | offline | {"YOLO_VERBOSE": "false"},
    ) as process:

        def load(path, task="detect"):
            print(task, path, file=process.stdin, flush=True)
            found = json.loads(process.stdout.readline())
            assert isinstance(found, list), found
            for split, file, labels, shares in found:
                if task == "segment":
                    yield split, Path(file).stem, labels, [np.multiply(x, SIZE) for x in shares]
                    continue
                middles, sides = np.hsplit(np.reshape(shares, (-1, 4)) * (40, 30, 40, 30), 2)
                boxes = np.hstack([middles - sides / 2, sides])
                yield entry(Path(file).read_bytes(), split, labels, boxes)

        yield load


def described(text, pattern="{kind}/{split}/{stem}", name="data.yaml", **more):
    """A set whose YAML file says this. ROOT stands for its folder."""

    def write(root):
        files = {n: content for n, content in yolo(SCENES, pattern).items() if n != "data.yaml"}
        texts = {name: text + CLASSES} | {file.replace("_", "."): own for file, own in more.items()}
        files |= {n: own.replace("ROOT", str(root)).encode() for n, own in texts.items()}
        return Path(os.path.normpath(write_files(root, files) / name))

    return write


def listed(split, line):
    return "".join(line.format(s) + "\r\n" for s, (its, _) in SCENES.items() if its == split)


def changed(write, change):
    def write_changed(root):
        path = write(root)
        change(root)
        return path

    return write_changed


def rewrite_labels(line):
    def change(root):
        for file in root.glob("labels/*/*.txt"):
            rows = np.array(file.read_text().split(), float).reshape(-1, 5)
            file.write_text("\n".join(" ".join(line(*row)) for row in rows))

    return change


def remove_empty_labels(root):
    for file in root.glob("labels/*/*.txt"):
        if not file.stat().st_size:
            file.unlink()


def add_predictions(root):
    shutil.copytree(root / "images/val", root / "runs/detect/predict")
    shutil.copytree(root / "labels/val", root / "runs/detect/predict/labels")


def share_names_between_clips(root):
    for file in [*root.glob("*/*/*.png"), *root.glob("*/*/*.txt")]:
        (file.parent / file.stem).mkdir()
        file.rename(file.parent / file.stem / f"frame{file.suffix}")


def diamond(k, x, y, w, h):
    return map(str, (int(k), x - w / 2, y, x, y - h / 2, x + w / 2, y, x, y + h / 2))


plain = described(SPLITS)
YOLO_SETS = {
    "plain": plain,
    "absolute": described("train: ROOT/images/train\nval: ROOT/images/val\n"),
    "path": described(f"# ours\npath: ROOT  # here\n{SPLITS}test:\ndownload: |\n  pass\n"),
    "elsewhere": described(f"path: ROOT\n{SPLITS}", name="../cfg/pets.yaml"),
    "beside": described(
        "train: ../set/images/train\nval: ../set/images/val\n", name="../cfg/a.yml"
    ),
    "roboflow": described("train: ../train/images\nval: ../val/images\n", "{split}/{kind}/{stem}"),
    "two files": described(SPLITS, coco8_yaml=f"path: ROOT\n{SPLITS}names: [a, b, c]\n"),
    "odd folders": described(
        "train:\n- one/images\n- two/images\nvalidation: val/images\n", "{split}/{kind}/{stem}"
    ),
    "lists": described(
        "train: a.txt\nval: b.txt\n",
        "{kind}/{stem}",
        a_txt=listed("train", "./images/{}.png"),
        b_txt=listed("val", "ROOT/images/{}.png"),
    ),
    "lists of frames": changed(
        described(
            "train: train.txt\nval: val.txt\n",
            "{kind}/clips/{stem}",
            train_txt=listed("train", "./images/clips/{}/frame.png"),
            val_txt=listed("val", "./images/clips/{}/frame.png"),
        ),
        share_names_between_clips,
    ),
    "clips": changed(plain, share_names_between_clips),
    "floats": changed(plain, rewrite_labels(lambda *row: (f"{x:.18e}" for x in row))),
    "polygons": changed(plain, rewrite_labels(diamond)),
    "backgrounds": changed(plain, remove_empty_labels),
    "predictions": changed(plain, add_predictions),
}


def divide_training(root):
    (root / "train").rename(root / "one")
    for kind, suffix in (("images", "png"), ("labels", "txt")):
        (root / "two" / kind).mkdir(parents=True)
        (root / f"one/{kind}/b.{suffix}").rename(root / f"two/{kind}/b.{suffix}")


YOLO_SETS["odd folders"] = changed(YOLO_SETS["odd folders"], divide_training)


@pytest.mark.parametrize("seed", [3, 4])  # without moves between splits, and with them
@pytest.mark.parametrize("name", YOLO_SETS)
def test_ultralytics(tmp_path, ultralytics, name, seed):
    source = YOLO_SETS[name](tmp_path / "in/set")
    agrees_before_and_after(ultralytics, source, tmp_path, seed, lambda out: out / source.name)
    assert not any(os.fsencode(tmp_path / "in") in x for x in contents(tmp_path / "out").values())


def test_ultralytics_finds_no_cache_of_the_old_labels_in_a_copy_in_the_sources_place(
    tmp_path, ultralytics
):
    source = plain(tmp_path / "set")
    list(ultralytics(source))
    assert list(source.parent.glob("labels/*.cache"))
    model, _ = edited_copy(source.parent, tmp_path / "out", seed=3)
    assert not list(tmp_path.glob("out/**/*.cache"))
    shutil.rmtree(source.parent)
    (tmp_path / "out").rename(source.parent)
    assert sorted(ultralytics(source)) == contents_of(model)


@pytest.mark.parametrize("has_yaml", [True, False])
def test_ultralytics_trains_on_a_set_that_gets_its_first_splits(tmp_path, ultralytics, has_yaml):
    files = without_splits(yolo, SCENES)
    files["data.yaml"] = f"train: images\nval: images\n{CLASSES}".encode()
    if not has_yaml:
        files["labels/classes.txt"] = "\n".join(NAMES).encode()
        del files["data.yaml"]
    model, _ = edited_copy(write_files(tmp_path / "in", files), tmp_path / "out", seed=4)
    shutil.rmtree(tmp_path / "in")
    assert sorted(ultralytics(tmp_path / "out/data.yaml")) == contents_of(model)


def pycocotools(root):
    from pycocotools.coco import COCO

    for file in root.glob("annotations/*.json"):
        loaded, folder = COCO(file), file.stem.removeprefix("instances_")
        for number, image in loaded.imgs.items():
            own = loaded.loadAnns(loaded.getAnnIds(imgIds=[number]))
            labels = [loaded.cats[box["category_id"]]["name"] for box in own]
            content = (root / folder / image["file_name"]).read_bytes()
            yield entry(content, folder[:-4], labels, [box["bbox"] for box in own])


def torchvision(root):
    from torchvision.datasets import VOCDetection

    home = root / "VOCdevkit/VOC2012"
    for split in ("train", "val", "test"):
        if not (home / f"ImageSets/Main/{split}.txt").exists():
            continue
        # It refuses the name test for this year, so that list is given to it as trainval.
        shutil.copy(
            home / f"ImageSets/Main/{split}.txt", list_ := home / "ImageSets/Main/trainval.txt"
        )
        loaded = VOCDetection(root, image_set="trainval")
        list_.unlink()
        for file, (_, target) in zip(loaded.images, loaded, strict=True):
            own = target["annotation"].get("object", [])
            edges = np.reshape([[*map(float, box["bndbox"].values())] for box in own], (-1, 4))
            boxes = np.hstack([edges[:, :2], edges[:, 2:] - edges[:, :2]])
            yield entry(Path(file).read_bytes(), split, [box["name"] for box in own], boxes)


def hugging_face(root):
    import datasets

    loaded = datasets.load_dataset(str(root), cache_dir=root.parent / f"cache of {root.name}")
    for name, part in loaded.items():
        label = getattr(part.features["objects"]["category"].feature, "int2str", str)
        for row in part.cast_column("image", datasets.Image(decode=False)):
            content = row["image"]["bytes"] or Path(row["image"]["path"]).read_bytes()
            objects, split = row["objects"], name.removesuffix("idation")
            yield entry(content, split, map(label, objects["category"]), objects["bbox"])


@pytest.mark.parametrize("seed", [3, 4])
@pytest.mark.parametrize(
    ("client", "form"),
    [
        (pycocotools, coco),
        (torchvision, voc),
        (hugging_face, objects_lines),
        (hugging_face, objects_shards),
    ],
)
def test_the_other_clients(tmp_path, client, form, seed):
    agrees_before_and_after(client, write_files(tmp_path / "in", form(SCENES)), tmp_path, seed)


def test_datasets_accepts_the_counts_in_a_corrected_card(tmp_path):
    sizes = Counter(split for split, _ in SCENES.values())
    card = "---\nconfigs:\n- config_name: default\n  data_files:\n"
    card += "".join(f"  - {{split: {s}, path: data/{s}-*}}\n" for s in sizes)
    card += "dataset_info:\n  splits:\n"
    card += "".join(
        f"  - {{name: {s}, num_bytes: 1, num_examples: {n}}}\n" for s, n in sizes.items()
    )
    files = objects_shards(SCENES) | {"README.md": f"{card}---\n".encode()}
    agrees_before_and_after(hugging_face, write_files(tmp_path / "in", files), tmp_path, seed=4)


def with_new_outlines(tmp_path, files):
    """Returns what the copy's masks should be, and how many objects each image should have."""
    source, model = find_source(str(write_files(tmp_path / "in", files))), outline_model()
    edits, counts = random_outline_edits(random.Random(0), data := source.read(), model)
    write_source(source, data, edits, tmp_path / "out")
    shutil.rmtree(tmp_path / "in")
    return model, counts


def drawn(labels, regions):
    names = np.full(SIZE[::-1], "background", object)
    for label, region in zip(labels, regions, strict=True):
        names[region] = label
    return names


def test_ultralytics_segments_with_the_new_outlines(tmp_path, ultralytics):
    from matplotlib.path import Path as Outline

    model, counts = with_new_outlines(tmp_path, yolo_outlines())
    centres, found = np.indices(SIZE[::-1])[::-1].reshape(2, -1).T + 0.5, {}
    for split, stem, labels, outlines in ultralytics(tmp_path / "out/data.yaml", "segment"):
        regions = [Outline(x).contains_points(centres).reshape(SIZE[::-1]) for x in outlines]
        found[stem] = split, drawn(labels, regions)
        assert len(labels) == counts[stem]
    assert_alike(found, model, 0.99)


@pytest.mark.parametrize("task", ["detect", "segment"])
def test_ultralytics_loads_a_mere_box_that_is_added_among_outlines(tmp_path, ultralytics, task):
    source = find_source(str(write_files(tmp_path / "in", yolo_outlines())))
    added = Add("images/train/a.png", "cat", (2, 38, 10, 8), is_upright=True)
    write_source(source, source.read(), [added], tmp_path / "out")
    counts = [len(image[2]) for image in ultralytics(tmp_path / "out/data.yaml", task)]
    assert sorted(counts) == [2] * 7 + [3]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("as_runs", [None, encode_region])
def test_pycocotools_draws_the_new_outlines(tmp_path, as_runs):
    from pycocotools.coco import COCO

    (model, counts), found = with_new_outlines(tmp_path, coco_outlines(as_runs)), {}
    for file in tmp_path.glob("out/*/*.json"):
        loaded = COCO(file)
        for number, image in loaded.imgs.items():
            own, stem = loaded.imgToAnns[number], Path(image["file_name"]).stem
            regions = [loaded.annToMask(entry) > 0 for entry in own]
            labels = [loaded.cats[entry["category_id"]]["name"] for entry in own]
            found[stem] = file.parent.name, drawn(labels, regions)
            assert len(own) == counts[stem]
            assert [x["area"] for x in own] == pytest.approx([x.sum() for x in regions], rel=0.1)
    assert_alike(found, model, 0.99)
