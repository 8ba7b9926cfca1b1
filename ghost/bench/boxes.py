"""Wrong classes planted among boxes, and suggestions for labels that were taken away."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ghost.api.apply import apply
from ghost.bench import suite
from ghost.bench.comparison import compare
from ghost.bench.planting import moved
from ghost.bench.scores import OURS
from ghost.bench.trial import folder_for, judge
from ghost.files.csv_out import write_csv
from ghost.results.store import Store
from ghost.results.suggestions import read_suggestions
from ghost.steps.decode import decode

SURE_ABOVE = 0.9
SUBSETS = {"bccd": None, "voc100": "voc"}


def box_rows(data: Path, out: Path) -> Iterator[dict[str, Any]]:
    """The errors are written into a copy of the set's own files, and that copy is audited."""
    for name, subset in SUBSETS.items():
        if not (data / name).is_dir():
            continue
        home = folder_for(f"{name} boxes", out)
        clean = decode(str(data / name), home / "clean", subset=subset, quiet=True)
        classes = np.array(clean.classes)
        labels = classes[moved(clean.labels, len(classes), suite.PLANTED_SHARE)]
        if not (home / "noisy").exists():
            changes = {"id": clean.index["id"], "action": ["relabel"] * len(clean), "label": labels}
            write_csv(home / "planted.csv", pa.table(changes))
            apply(home / "clean", home / "planted.csv", out=home / "noisy", link="symbolic")
        judge(home / "noisy", home / "audit", subset=subset, decisions="none")
        yield from compare(f"{name} boxes", home / "audit", classes[clean.labels])


def unlabelled_rows(data: Path, out: Path) -> Iterator[dict[str, Any]]:
    if not (data / "grocery").is_dir():
        return
    problem = next(suite.READERS["grocery"](data / "grocery"))
    is_blank = np.random.default_rng(0).random(len(problem.truth)) < 0.5
    labels = pa.array(np.where(is_blank, "", problem.table["label"].to_numpy()))
    judge(
        problem.table.set_column(1, "label", labels), folder := folder_for("half unlabelled", out)
    )
    found = read_suggestions(Store.open(folder))
    is_right, is_sure = (
        found["suggested"].to_numpy() == problem.truth[is_blank],
        found["chance"].to_numpy() > SURE_ABOVE,
    )
    counts = {"unlabelled": len(found), "right": is_right.sum(), "sure": is_sure.sum()}
    yield {
        "labels": "grocery, half unlabelled",
        "method": OURS,
        **counts,
        "sure_and_right": is_right[is_sure].sum(),
    }
