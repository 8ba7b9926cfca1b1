"""The files and objects that the manual's examples take for granted."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from tiny_boxes import coco, voc, yolo
from tiny_models import tiny_dinov2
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
    answers = [rows.assign(worker=name) for name in ("ann", "bob")]
    pd.concat(answers).to_csv(home / "answers.csv", index=False)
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
    (home / "path/to").mkdir(parents=True)
    (home / "path/to/photos").symlink_to(home / "photos")

    ghost.audit(home / "photos", home / "audit", quiet=True, **settings)
    for name in ("decisions.csv", "anna.csv", "ben.csv", "audit/decisions.csv"):
        (home / name).write_text(DECISIONS)


def python_names(monkeypatch, settings):
    """Small settings, and a tiny backbone in place of one that must be downloaded."""
    monkeypatch.setattr(ghost, "audit", partial(ghost.audit, **settings))
    embed = ghost.embed
    monkeypatch.setattr(ghost, "embed", lambda source: embed(source, backbone=tiny_dinov2("tiny")))
    Path("decisions.csv").write_text("id,action,label\nphotos/cat/0.png,relabel,dog\n")
    return {"frame": pd.read_csv("shop.csv")}
