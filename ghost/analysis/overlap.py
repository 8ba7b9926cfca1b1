"""Pairs of classes that share images, ranked by their share of a class."""

from collections import Counter

import numpy as np
import pyarrow as pa

MERGE_FROM = 1 / 3
SECOND_LABEL_FROM = 0.05
FEWEST_SHARED = 3

SCHEMA = pa.schema(
    [
        ("class_a", pa.string()),
        ("class_b", pa.string()),
        ("a_like_b", pa.int64()),
        ("b_like_a", pa.int64()),
        ("share_of_a", pa.float64()),
        ("share_of_b", pa.float64()),
        ("advice", pa.string()),
    ]
)


def overlapping_classes(
    labels: np.ndarray,
    rivals: np.ndarray,
    fits_rival: np.ndarray,
    classes: list[str],
    unlearnt: np.ndarray,
) -> pa.Table:
    """A row a pair; `class_a` is the one that gives up the greater share of its images."""
    sizes = np.bincount(labels, minlength=len(classes)).clip(min=1)
    shared = Counter(zip(labels[fits_rival].tolist(), rivals[fits_rival].tolist(), strict=True))
    rows = []
    for (a, b), count in shared.items():
        share, back = count / sizes[a], shared[b, a] / sizes[b]
        if (share, -a) > (back, -b) and count >= FEWEST_SHARED:
            advice = "second_label" if share >= SECOND_LABEL_FROM else ""
            advice = "merge" if back >= MERGE_FROM else advice
            advice = "" if unlearnt[a] or unlearnt[b] else advice
            row = (classes[a], classes[b], count, shared[b, a], share, back, advice)
            rows.append(dict(zip(SCHEMA.names, row, strict=True)))
    order = [("share_of_a", "descending"), ("class_a", "ascending"), ("class_b", "ascending")]
    return pa.Table.from_pylist(rows, SCHEMA).sort_by(order)
