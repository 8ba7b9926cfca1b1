"""Simulated annotators, and their answers in each form of table."""

import csv
import json
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

CLASSES = ["cat", "dog", "fox"]
PEOPLE = ["ann", "bob", "cy"]


def answered(truth, accuracies, classes, seed=0):
    """[images, annotators]: each is right by chance, and else names any other class."""
    random, shape = np.random.default_rng(seed), (len(truth), len(accuracies))
    others = (truth[:, None] + random.integers(1, classes, shape)) % classes
    return np.where(random.random(shape) < accuracies, truth[:, None], others)


def write_images(folder, count):
    folder.mkdir(exist_ok=True)
    names = [f"{i:03}.png" for i in range(count)]
    for name, pixels in zip(names, np.random.default_rng(0).random((count, 8, 8)), strict=True):
        Image.fromarray((255 * pixels).astype(np.uint8)).save(folder / name)
    return names


def write_rows(path, rows):
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    elif path.suffix == ".json":
        path.write_text(json.dumps(rows))
    elif path.suffix == ".jsonl":
        path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    else:
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
    return path


def read_rows(path):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    if path.suffix == ".json":
        return json.loads(path.read_text())
    lines = path.read_text().splitlines()
    return [*map(json.loads, lines)] if path.suffix == ".jsonl" else [*csv.DictReader(lines)]


def _annotation(person, label):
    result = {"from_name": "choice", "type": "choices", "value": {"choices": [label]}}
    return {"completed_by": {"id": 1, "email": person}, "result": [result], "was_cancelled": False}


def write_form(folder, form, answers):
    """The source and its settings. `answers` has each image's labels by annotator."""
    images = dict(zip(write_images(folder, len(answers)), answers, strict=True))
    each = [
        (name, who, found[who]) for who in PEOPLE for name, found in images.items() if who in found
    ]
    votes = {name: Counter(found.values()) for name, found in images.items()}
    packed = {name: {"bytes": (folder / name).read_bytes(), "path": name} for name in images}
    long = [{"path": name, "worker": who, "label": label} for name, who, label in each]
    wide = [{"path": name} | {who: x.get(who) for who in PEOPLE} for name, x in images.items()]
    short = [
        {
            "image": f"/data/upload/1/0123abcd-{name}",
            "choice": label,
            "annotator": who,
            "annotation_id": n,
        }
        for n, (name, who, label) in enumerate(each)
    ]
    rows, settings = {
        "long.csv": (long, {}),
        "long.jsonl": (long, {}),
        "long.parquet": (long, {}),
        "named.csv": (
            [{"path": name, "Who": who, "said": label} for name, who, label in each],
            {"annotator_column": "who"},
        ),
        "packed.parquet": (
            [{"image": packed[name], "rater": who, "label": label} for name, who, label in each],
            {},
        ),
        "wide.csv": (wide, {"answer_columns": "ann, bob,cy"}),
        "wide.parquet": (wide, {"answer_columns": "*"}),
        "votes.csv": (
            [{"path": name} | {f"n_{k}": x[k] for k in CLASSES} for name, x in votes.items()],
            {"vote_columns": "n_*"},
        ),
        "votes.jsonl": (
            [{"path": name, "votes": x} for name, x in votes.items()],
            {"vote_columns": "votes"},
        ),
        "studio.csv": (short, {}),
        "studio_min.json": (short, {}),
        "studio.json": (
            [
                {
                    "data": {"image": f"/data/local-files/?d=set/{name}"},
                    "annotations": [*map(_annotation, x, x.values())],
                }
                for name, x in images.items()
            ],
            {},
        ),
    }[form]
    return write_rows(folder / form, rows), settings
