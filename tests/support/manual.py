"""The files and objects that the manual's examples take for granted."""

import re
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import tiny_masks
from audits import ROOT
from tiny_boxes import coco, voc, yolo
from tiny_sources import encoded, write_files

import ghost

CLASSES = ("cat", "dog", "Cat", "kitten")
EACH = 30
DECISIONS = "id,action,label\ncat/0.png,relabel,dog\ndog/1.png,drop,\n"


def write_workspace(home, settings):
    """Grey stripes, one direction and width for each class. cat/0.png is a dog."""
    random, (y, x) = np.random.default_rng(0), np.mgrid[:12, :12]
    patterns = np.stack([x // 2 % 2, y // 2 % 2, x // 6, y // 6])
    labels = np.repeat(np.arange(len(CLASSES)), EACH)
    truth = np.where(np.arange(len(labels)), labels, 1)
    images = (patterns[truth] * 110 + random.integers(0, 140, (len(truth), 12, 12))).astype("u1")
    images[-1] = 128  # a blank image stays a suspect after the decisions
    ids = [f"{CLASSES[label]}/{number % EACH}.png" for number, label in enumerate(labels)]
    write_files(home / "photos", dict(zip(ids, map(encoded, images), strict=True)))
    splits = np.where(np.arange(len(ids)) % 6 == 5, "test", "train")
    beside = pd.DataFrame({"path": ids, "label": np.take(CLASSES, labels), "split": splits})
    beside.to_csv(home / "photos/labels.csv", index=False)

    rows = pd.DataFrame({"path": [f"photos/{name}" for name in ids]})
    rows["label"] = np.take(CLASSES, labels)
    rows.assign(card=np.arange(len(rows)) % EACH).to_csv(home / "cards.csv", index=False)
    rows.rename(columns={"label": "category"}).to_csv(home / "shop.csv", index=False)
    _write_tags_and_answers(home, rows, np.take(CLASSES, truth))
    features = np.eye(len(CLASSES))[truth] + random.normal(0, 0.3, (len(truth), len(CLASSES)))
    pd.DataFrame({"id": ids, "features": list(features)}).to_parquet(home / "features.parquet")
    chances = pd.DataFrame(np.exp(4 * features), ids, CLASSES)
    chances.div(chances.sum(axis=1), axis=0).to_csv(home / "held_out.csv", index_label="id")
    write_files(home / "VOCdevkit/VOC2007", voc())
    boxes = [(0, 2, 4, 10, 12), (1, 18, 8, 20, 10)]
    scenes = {f"{n}": ("train" if n % 4 else "val", boxes) for n in range(20)}
    scenes["1"] = ("train", [*boxes, (0, 5, 20, 0, 6)])  # a box with no area is surely a suspect
    write_files(home / "fruits", yolo(scenes))
    write_files(home / "pets", yolo())
    write_files(home, {name.replace("2017.json", ".json"): x for name, x in coco().items()})
    found = b'[{"image_id": 0, "category_id": 1, "bbox": [2, 4, 10, 12], "score": 0.9}]'
    line = b"0 0.175 0.333 0.25 0.4 0.9"
    write_files(home, {"results.json": found, "runs/detect/predict/labels/a.txt": line})
    _write_masks(home / "streets")
    (home / "path/to").mkdir(parents=True)
    (home / "path/to/photos").symlink_to(home / "photos")

    ghost.audit(home / "photos", home / "audit", quiet=True, **settings)
    for name in ("decisions.csv", "anna.csv", "ben.csv", "audit/decisions.csv"):
        (home / name).write_text(DECISIONS)


def _write_masks(folder):
    """In CamVid's layout, with 11 for void, and enough images for the head's folds."""
    for number in range(24):
        split, stem = "train" if number % 4 else "val", f"street{number}"
        mask = tiny_masks.truth(stem, has_void=True)
        files = {f"{split}/{stem}.png": tiny_masks.picture(stem)}
        files[f"{split}annot/{stem}.png"] = np.where(mask < 0, 11, mask).astype(np.uint8)
        write_files(folder, {name: encoded(pixels) for name, pixels in files.items()})


def shrink_the_models(monkeypatch, backbone):
    """A tiny backbone in place of one that must be downloaded, and a few steps for each head."""
    for module in ("steps.choose", "api.embed"):
        monkeypatch.setattr(import_module(f"ghost.{module}"), "PHOTO_BACKBONE", backbone)
    monkeypatch.setattr("ghost.dense.boxes.training.STEPS_BY_IMAGES", [(0, 2)])
    monkeypatch.setattr("ghost.dense.masks.training.MOST_STEPS", 2)


def _write_tags_and_answers(home, rows, truth):
    """A tagged set with the images that its tutorial names, and two people's answers."""
    tags = {313: "desert,sea", 1933: "mountains,trees", 481: "mountains", 1172: "sea,sunset"}
    tags |= dict(enumerate(["desert", "sea", "sunset", "trees"] * 5))
    names = [f"images/{number}.jpg" for number in tags]
    write_files(home / "scenes", names)
    scenes = pd.DataFrame({"path": names, "labels": tags.values()})
    scenes.to_csv(home / "scenes/labels.csv", index=False)
    (home / "tags.csv").write_text(typed_decisions("tutorial-tags.md"))

    (home / "crowd").mkdir()
    answers = pd.concat([rows.assign(worker="w1"), rows.assign(worker="w2", label=truth)])
    answers.assign(path="../" + answers["path"]).to_csv(home / "crowd/answers.csv", index=False)


def typed_decisions(page):
    return re.search(r"(id,action,label\n.*?)```", (ROOT / "docs" / page).read_text(), re.S)[1]


def python_names(monkeypatch, settings):
    """Small settings, and the objects that the examples take for granted."""
    monkeypatch.setattr(ghost, "audit", partial(ghost.audit, **settings))
    Path("decisions.csv").write_text("id,action,label\nphotos/cat/0.png,relabel,dog\n")
    return {"frame": pd.read_csv("shop.csv")}
