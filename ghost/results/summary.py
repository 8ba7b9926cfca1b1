"""The counts and estimates of summary.json."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.analysis.suspects import rows_to_review
from ghost.analysis.verdicts import VERDICTS, Verdicts
from ghost.checks.flaws import FLAWS, flaw_matrix
from ghost.features.prompts import are_words
from ghost.results.judged import Judged
from ghost.results.names import read_names_trial
from ghost.results.store import Store


def summarise(judged: Judged) -> dict[str, Any]:
    """The part of summary.json that follows from the verdicts."""
    store, verdicts, examples = judged.store, judged.verdicts, judged.examples
    estimates, flawed = dict(judged.estimates), flaw_matrix(judged.table["flaws"])
    splits, classes = estimates.pop("splits"), estimates.pop("classes")
    by_split = _counts(verdicts, examples.splits, len(splits))
    by_class = _counts(verdicts, examples.labels, len(classes))
    reading = rows_to_review(judged.table)
    summary = {
        "name": store.notes["name"],
        **_counts(verdicts, np.zeros(len(store), int), 1)[0],
        **estimates,
        "worth_reading": {"rows": len(reading), "wrong": round(verdicts.p_wrong[reading].sum())},
        "class_names": _class_names(store),
        "is_weak": verdicts.is_weak,
        "skipped": store.notes["skipped"],
        "splits": {name: by_split[i] | splits[name] for i, name in enumerate(splits)},
        "classes": {name: by_class[i] | classes[name] for i, name in enumerate(classes)},
        "shifts": judged.shifts,
        "flaws": dict(zip(FLAWS, flawed.sum(axis=0).tolist(), strict=True)),
        "images_with_flaws": int(flawed.any(axis=1).sum()),
    }
    return with_boxes_counted(summary, store, judged.table)


def with_boxes_counted(summary: dict[str, Any], store: Store, table: pa.Table) -> dict[str, Any]:
    """Where the table's rows are boxes, count them as `boxes`, and the whole images as `images`."""
    if not store.has_boxes:
        return summary

    def recounted(parts: dict[str, Any], rows: pa.Table, key: str) -> dict[str, Any]:
        found = rows.group_by(key).aggregate([("image", "count_distinct")]).to_pydict()
        images = dict(zip(found[key], found["image_count_distinct"], strict=True))
        return {n: p | {"images": images.get(n, 0), "boxes": p["images"]} for n, p in parts.items()}

    every = table  # of the images, with those that have no box where the store knows them
    if store.notes["whole_images"]:
        every = store.images_store.index.select(["id", "split"]).rename_columns(["image", "split"])
    is_flawed = flaw_matrix(table["flaws"]).any(axis=1)
    return summary | {
        "images": pc.count_distinct(every["image"]).as_py(),
        "boxes": len(table),
        "splits": recounted(summary["splits"], every, "split"),
        "classes": recounted(summary["classes"], table, "label"),
        "images_with_flaws": pc.count_distinct(table["image"].filter(is_flawed)).as_py(),
        "boxes_with_flaws": int(is_flawed.sum()),
    }


def rows_in(counts: Mapping[str, Any]) -> int:
    """Return how many rows of the audit table a summary, or a split or class of it, is about."""
    return counts["boxes" if "boxes" in counts else "images"]


def _class_names(store: Store) -> str:
    """Whether a thorough audit has judged by the classes' names, or else whether one could."""
    if trial := read_names_trial(store.folder):
        return "used" if trial["is_used"] else "not_understood"
    return "words" if are_words(store.classes) else "codes"


def _counts(verdicts: Verdicts, parts: np.ndarray, count: int) -> list[dict[str, Any]]:
    """For each of `count` parts; `parts` has each row's."""
    cells = np.bincount(parts * len(VERDICTS) + verdicts.verdict, minlength=count * len(VERDICTS))
    cells, recognised = cells.reshape(count, -1), np.bincount(parts, verdicts.recognised, count)
    return [
        {
            "images": (images := sum(row)),
            "verdicts": dict(zip(VERDICTS, row, strict=True)),
            "held_out_accuracy": round(seen / images, 4) if images else None,
        }
        for row, seen in zip(cells.tolist(), recognised.tolist(), strict=True)
    ]
