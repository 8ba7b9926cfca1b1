"""Photographs of other things, labelled at random, among the images of one domain."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from sklearn.metrics import average_precision_score

from ghost.api.check_labels import check_labels
from ghost.api.embed import embed
from ghost.bench.check_scores import Row
from ghost.bench.scores import OURS
from ghost.bench.suite import READERS
from ghost.files.arrow import to_array

STRANGERS_SHARE = 0.02
SIDE = 224
DOMAINS = ("RSSCN7", "ultrasound", "Brain-Tumor-Classification-DataSet", "grocery")


def _domains(data: Path) -> Iterator[tuple[str, pa.Table]]:
    if files := sorted(data.resolve().glob("flower_photos/*/*.jpg")):
        labels = [file.parent.name for file in files]
        yield "flowers", pa.table({"image": [*map(str, files)], "label": labels})
    for name in DOMAINS:
        if (data / name).is_dir():
            problem = next(READERS[name](data / name))
            yield problem.name, problem.table


def stranger_rows(data: Path) -> list[Row]:
    """For each domain, how many everyday photographs get `no_class`, and how many of its own."""
    files = sorted((data / "voc100/images").iterdir())
    everyday, rows = embed([*map(str, files)], feature_size=SIDE)[::-1], []
    for name, table in _domains(data):
        usual, labels = embed(table, feature_size=SIDE), to_array(table["label"])
        strangers = everyday[: round(STRANGERS_SHARE * len(labels))]
        drawn = np.random.default_rng(0).choice(labels, len(strangers))
        mixed = check_labels(np.append(labels, drawn), features=np.vstack([usual, strangers]))
        alone = check_labels(labels, features=usual)
        is_stranger = np.arange(len(mixed)) >= len(labels)
        flagged = to_array(mixed["verdict"]) == "no_class"
        ap = average_precision_score(is_stranger, to_array(mixed["strangeness"]))
        rows.append(
            {
                "case": f"strangers in {name}",
                "method": OURS,
                "images": len(labels),
                "strangers": len(strangers),
                "found": int(flagged[is_stranger].sum()),
                "false": int(flagged[~is_stranger].sum()),
                "false_without_strangers": int((to_array(alone["verdict"]) == "no_class").sum()),
                "strangers_ap": ap,
            }
        )
    return rows
