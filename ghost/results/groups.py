"""Applying the constraint of distinct labels to every group of an audit."""

import numpy as np
import pyarrow as pa

from ghost.groups.constraint import judge_group, repeated, swapped
from ghost.results.store import Store

SCHEMA = pa.schema((name, pa.string()) for name in ("group", "problem", "id", "label", "suggested"))


def constrain_groups(
    store: Store,
    candidates: np.ndarray,
    posterior: np.ndarray,
    p_wrong: np.ndarray,
    suggested: np.ndarray,
) -> pa.Table:
    """Revise `p_wrong` and `suggested` in place, and list the images in broken groups."""
    grouped = store.index.select(["group"]).append_column("row", pa.array(np.arange(len(store))))
    groups = grouped.drop_null().group_by("group", use_threads=False).aggregate([("row", "list")])
    problems = []
    for name, members in zip(groups["group"].to_pylist(), groups["row_list"], strict=True):
        rows = members.values.to_numpy()
        labels = store.labels[rows]
        if len(rows) > len(store.classes):
            found = {"more_items_than_classes": rows}
        elif len(rows) > 1:
            joint = judge_group(candidates[rows], posterior[rows], len(store.classes))
            p_wrong[rows], suggested[rows] = joint.p_wrong, joint.suggested
            found = {
                "repeated_label": rows[repeated(labels)],
                "swapped": rows[swapped(labels, joint.suggested)],
            }
        else:
            continue
        problems += [
            {
                "group": name,
                "problem": problem,
                "id": store.index["id"][row].as_py(),
                "label": store.classes[store.labels[row]],
                "suggested": store.classes[suggested[row]],
            }
            for problem, involved in found.items()
            for row in involved
        ]
    return pa.Table.from_pylist(problems, SCHEMA)
