"""Result folders with made-up scores, for the tests of what users look at."""

import json
from collections import Counter

import numpy as np
import pyarrow as pa

from ghost.files.arrow import write_arrow
from ghost.results import layout
from ghost.results.notes import VERDICT_COLUMNS, with_empty_columns
from ghost.results.store import INDEX_SCHEMA, Store

ODD_NAMES = ["=1+1", "$a_b$ & $\\bad{", "</script><b>é", 'say "a, b"; c', "007"]
SEEDS = 20


def fake_store(folder, classes, labels, *, images=None, ids=None, size=None, test_rows=0):
    """`labels` are positions in `classes`; the last `test_rows` rows are the test split."""
    count = len(labels)
    if images is None:
        images = np.random.default_rng(0).integers(0, 256, (count, 8, 8, 1), dtype=np.uint8)
    trained = count - test_rows
    splits = ["train"] * trained + ["test"] * test_rows
    index = [*range(trained), *range(test_rows)]
    width, height = size or images.shape[1:3]
    columns = {
        "id": ids or [f"{split}/{i}" for split, i in zip(splits, index, strict=True)],
        "split": splits,
        "index": index,
        "row": range(count),
        "label": [classes[label] for label in labels],
        "group": [None] * count,
        "width": np.broadcast_to(width, count).tolist(),
        "height": np.broadcast_to(height, count).tolist(),
        "digest": range(count),
        "full_digest": range(count),
    }
    notes = {"classes": classes, "settings": {}, "source": {"location": "gone", "options": {}}}
    notes |= {"name": folder.name, "skipped": 0, "warnings": [], "unlabelled": None}
    notes |= {"whole_images": None, "holds_two_labels": False}
    notes |= {"picture_side": images.shape[1], "has_full_digests": True, "intensity_ranges": {}}
    write_arrow(folder / layout.INDEX, pa.table(columns, INDEX_SCHEMA), **notes)
    np.save(folder / layout.IMAGES, images)


def fake_results(folder, *, cells=None, flagged=None, unjudged=(), twins=(), copies=(), flaws=None):
    """Score the store in `folder`.

    `cells` maps (label, ghost class) numbers to counts, `flagged` maps a row to its verdict and
    p_wrong, and `twins` and `copies` list pairs and groups of rows. `flaws` maps a row to one.
    A row's rival is the next class,
    which is suggested from a p_wrong of 0.5.
    """
    store = Store.open(folder)
    classes, labels, count = np.array(store.classes, dtype=object), store.labels, len(store)
    rng = np.random.default_rng(0)
    following = (labels + 1) % len(classes)
    ghosts, counted = following.copy(), np.zeros(count, dtype=bool)
    for (label, ghost_class), number in (cells or {}).items():
        rows = np.flatnonzero((labels == label) & store.is_train & ~counted)[:number]
        ghosts[rows], counted[rows] = ghost_class, True
    columns = {
        **store.index.select(["id", "split", "index", "label"]).to_pydict(),
        "ghost_class": classes[ghosts],
        "ghost_votes": np.where(counted, SEEDS, rng.integers(8, SEEDS + 1, count)),
        "ghost_mean": np.where(counted, rng.uniform(0.02, 0.1, count), rng.uniform(0.2, 1, count)),
        "ghost_std": rng.uniform(0, 0.05, count),
        "hits": np.where(counted, rng.integers(10, SEEDS + 1, count), 0),
        "in_sanity": counted,
    }
    notes = {"classes": store.classes, "settings": {}, "name": folder.name}
    notes |= {"seeds": SEEDS, "threshold": 0.1, "audit_id": store.audit_id}
    write_arrow(folder / layout.GHOSTS, pa.table(columns), **notes, findings=[])

    verdicts, p_wrong = ["ok"] * count, rng.uniform(0, 0.05, count).tolist()
    suggested = classes[labels]
    for row, (verdict, chance) in (flagged or {}).items():
        verdicts[row], p_wrong[row] = verdict, chance
        suggested[row] = classes[following[row] if chance >= 0.5 else labels[row]]
    for row in unjudged:
        verdicts[row], p_wrong[row], suggested[row] = "not_judged", None, None
    columns |= {
        "p_wrong": pa.array(p_wrong, pa.float64()),
        "suggested": pa.array(suggested, pa.string()),
        "verdict": verdicts,
        "rival": classes[following],
    }
    groups = {row: number for number, rows in enumerate(copies or twins) for row in rows}
    disputed = [rows for rows in copies or twins if len(set(labels[[*rows]])) > 1]
    named = [(flaws or {}).get(row) for row in range(count)]
    columns |= {
        "p_suggested": columns["p_wrong"],
        "flaws": pa.array([[name] if name else [] for name in named], pa.list_(pa.string())),
        "copy_group": pa.array(map(groups.get, range(count)), pa.int64()),
        "strangeness": np.arange(count) / count,
        "reason": pa.array(named, pa.string()),
        "conflict": np.isin(range(count), [r for rows in disputed for r in rows]),
        "fits_rival": np.equal(verdicts, "ambiguous"),
    }
    findings = [f"{verdicts.count('wrong')} labels look wrong.", f"Look at {classes[-1]} first."]
    own = {"findings": findings, "checked": ["labels", "copies", "flaws", "strangers"]}
    own |= {"self_check": None, "is_weak": False, "unvouched": [], "decided": 0, "filed": []}
    table = with_empty_columns(pa.table(columns), VERDICT_COLUMNS)
    write_arrow(folder / layout.AUDIT, table, **notes, **own)
    (folder / layout.SUMMARY).write_text(json.dumps(fake_summary(store, copies or twins, flaws)))

    pairs = {}
    for side, rows in zip("ab", np.array(twins, dtype=np.int64).reshape(-1, 2).T, strict=True):
        pairs[f"row_{side}"] = rows
        pairs |= {f"{c}_{side}": store.index[c].take(rows) for c in ("id", "label", "split")}
    differ = labels[pairs["row_a"]] != labels[pairs["row_b"]]
    pairs["kind"] = pa.array(np.where(differ, "different_labels", "across_splits"), pa.string())
    pairs["relation"] = pa.repeat("copy", len(differ))
    pairs["similarity"] = np.linspace(1, 0.98, len(differ))
    write_arrow(folder / layout.TWINS, pa.table(pairs), **notes)
    return folder


def fake_summary(store, groups, flaws):
    """The part of summary.json that the audit table does not give."""
    groups, tested = [np.array(rows) for rows in groups], int((~store.is_train).sum())
    leaked = sum((~store.is_train[rows]).sum() for rows in groups if store.is_train[rows].any())
    leaks = {"images": tested, "with_a_copy_in_train": int(leaked)}
    return {
        "copies": {
            "groups": len(groups),
            "images": sum(map(len, groups)),
            "groups_with_different_labels": sum(len(set(store.labels[g])) > 1 for g in groups),
        },
        "leaks": {"test": leaks} if tested else {},
        "flaws": Counter((flaws or {}).values()),
        "images_with_flaws": len(flaws or {}),
    }


def fake_audit(folder, classes=("cat", "dog", "owl"), count=60, **results):
    """A small audit in which row i has class i modulo the number of classes."""
    fake_store(folder, list(classes), np.arange(count) % len(classes))
    return fake_results(folder, **results)
